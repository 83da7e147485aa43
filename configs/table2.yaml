# The paper's Table 2: nine sets of augmentations, by linear evaluation on a quarter of the labels.
extends: paper
data: {label_fraction: 0.25}
sweep:
  against: [all]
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
