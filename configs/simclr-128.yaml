# The paper's SimCLR baseline: whole photographs, with SimCLR's random resized crop.
extends: paper
pretrain:
  sampler: whole-image
  augmentations:
    crop: {factor: [0.08, 1.0], measure: area, ratio: [0.75, 1.3333]}
