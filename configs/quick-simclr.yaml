# `quick` on whole photographs. It needs no lesion marks.
extends: quick
pretrain:
  sampler: whole-image
  augmentations:
    crop: {factor: [0.08, 1.0], measure: area, ratio: [0.75, 1.3333]}
