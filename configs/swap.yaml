# Contrast on lesions that are moved into other eyes. docs/benchmark.md compares it with the rest.
lesions: {default_detector: builtin}
detector: {name: segmenter, steps: 6000}
mining: {threshold: 0.8}
encoder:
  architecture: resnet18.tv_in1k
  without: [layer1.1, layer2.1, layer3.1, layer4]
  flatten_lighting: true
pretrain:
  sampler: {name: balanced-lesion, patch_size: 48}
  augmentations: [crop, rotation, flip, camera]
  loss: background-swap
  view_size: 48
  batch_size: 16
  steps: 800
  optimizer: adamw
  lr: 3.0e-3
  weight_decay: 0.05
  warmup_steps: 10
evaluator: linear
grader: {pooling: mean-max}
