# The paper's Table 2 at CPU scale. Both views share one patch, so that only the augmentations differ.
extends: quick
data: {label_fraction: 0.25}
preprocessing: {size: 256}
detector: {steps: 4500, background_share: 0.3}
mining: {threshold: 0.8}
pretrain:
  sampler: {patch_size: 64, separate_shifts: false}
  view_size: 64
  frozen: [conv1, bn1, layer1]
  steps: 80
  optimizer: adamw
  lr: 2.0e-4
  weight_decay: 0.05
sweep:
  against: [all]
  repeat:
    data.label_draw: 10
  grid:
    augmentations:
      crop: {pretrain.augmentations: [crop]}
      rotation: {pretrain.augmentations: [rotation]}
      color: {pretrain.augmentations: [color]}
      grayscale: {pretrain.augmentations: [grayscale]}
      all but crop: {pretrain.augmentations: [rotation, color, grayscale]}
      all but rotation: {pretrain.augmentations: [crop, color, grayscale]}
      all but color: {pretrain.augmentations: [crop, rotation, grayscale]}
      all but grayscale: {pretrain.augmentations: [crop, rotation, color]}
      all: {pretrain.augmentations: [crop, rotation, color, grayscale]}
