# The paper's method in minutes on a CPU.
lesions:
  ignore: [microaneurysm, microaneurysms, MA]
  default_detector: builtin
detector:
  name: mmdet
  steps: 1500
  warmup_steps: 50
  weight_decay: 0.05
  clip_norm: 10
mining:
  threshold: 0.6
encoder:
  architecture: resnet18.tv_in1k
pretrain:
  sampler: {name: lesion, separate_shifts: true, one_per_photo: true}
  augmentations: [crop, rotation, flip, color, grayscale]
  loss: {name: nt-xent, temperature: 0.1}
  batch_size: 32
  steps: 180
  warmup_steps: 5
  lr: 0.005
  nesterov: true
  weight_decay: 5.0e-4
evaluator: linear
grader: {pooling: mean-max}
