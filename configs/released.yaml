# The settings of the code that Huang et al. released, where they differ from the paper.
extends: paper
lesions:
  ignore: []
detector: {tile: null, batch_size: 2, optimizer: sgd, lr: 0.005, warmup_steps: 100}
mining: {max_side: 128, border: 5}
encoder:
  mean: [0.4258, 0.2974, 0.2129]
  std: [0.2767, 0.2024, 0.1686]
pretrain:
  sampler: {separate_shifts: true, one_per_photo: true}
  augmentations:
    crop: {measure: area, shift: 0.2}
    flip: true
  head: {hidden: same, final_relu: false}
  lr: 0.02
  nesterov: true
  weight_decay: 5.0e-4
