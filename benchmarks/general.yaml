# Whole, frozen general encoders against our arms, on the two cameras that trained no weight of
# `builtin`. In the folder of four_sets.yaml's sweep, it finds the other arms' features.
extends: four_sets.yaml
sweep:
  against: [convnext-t, dinov2-s]
  sets: {IDRiD: null, DeepDRiD: null}
  grid:
    method:
      resnet-18: {pretrain: null, encoder: {without: [], flatten_lighting: false}}
      convnext-t:
        {pretrain: null, preprocessing.size: 448, encoder.architecture: convnext_tiny.fb_in22k}
      dinov2-s:
        pretrain: null
        preprocessing.size: 448
        encoder.architecture: vit_small_patch14_dinov2.lvd142m
      start: null
      whole images: null
      random patches: null
      lesion patches: null
      contrast alone: null
      lesion measures: null
      best: null
    data.label_count: [40]
