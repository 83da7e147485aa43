# A whole, frozen ImageNet ResNet-18 against our arms, on the two cameras that trained no weight of
# `builtin`. In the folder of four_sets.yaml's sweep, it finds the other arms' features.
extends: four_sets.yaml
sweep:
  against: [resnet-18]
  sets: {IDRiD: null, DeepDRiD: null}
  grid:
    method:
      resnet-18: {pretrain: null, encoder: {without: [], flatten_lighting: false}}
      start: null
      whole images: null
      random patches: null
      lesion patches: null
      contrast alone: null
      lesion measures: null
      best: null
    data.label_count: [40]
