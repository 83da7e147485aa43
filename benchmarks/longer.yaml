# The background swap, pretrained four times as long. It finds the rest in four_sets.yaml's folder.
extends: four_sets.yaml
sweep:
  against: [background swap]
  grid:
    method:
      3200 steps: {pretrain.steps: 3200}
      start: null
      whole images: null
      random patches: null
      lesion patches: null
      contrast alone: null
      lesion measures: null
      best: null
      adapt: null
