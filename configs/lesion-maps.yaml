# ConvNeXt-T, taught where the lesions are, with a kernel head: half an hour for IDRiD on two cores.
extends: quick
detector:
  steps: 4500
  background_share: 0.3
mining:
  # Doubtful boxes draw patches too, and serve as hard negatives.
  threshold: 0.3
encoder:
  architecture: convnext_tiny.fb_in22k
pretrain:
  augmentations:
    color: {brightness: 0.2, contrast: 0.2, saturation: 0.2, hue: 0}
    grayscale: false
  loss: lesion-map
  frozen: [stem, stages.0, stages.1]
  batch_size: 24
  steps: 150
  optimizer: adamw
  lr: 1.0e-4
  weight_decay: 0.05
evaluator: kernel
grader: {pooling: mean, fuse_eyes: true}
