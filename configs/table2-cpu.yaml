# The paper's Table 2 at CPU scale. Both views share one patch, so that only the augmentations differ.
extends: quick
data: {label_fraction: 0.25}
pretrain:
  sampler: {separate_shifts: false}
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
