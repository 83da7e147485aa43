# Small networks from random weights, for the drawn photographs of `lcl demo`.
extends: quick
note: These photographs are synthetic. The metrics say nothing about real eyes.
preprocessing: {size: 128}
detector: {start: random, size: 192, tile: 64, batch_size: 8, steps: 100, warmup_steps: 10, lr: 0.002}
mining: {threshold: 0.7}
encoder: {architecture: resnet10t, pretrained: false}
pretrain:
  sampler: {patch_size: 32}
  view_size: 32
  batch_size: 48
  steps: 80
  optimizer: adamw
  lr: 0.001
