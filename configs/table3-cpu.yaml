# The paper's Table 3 at CPU scale. Each method gets about the same computation.
# 1% of IDRiD is four photographs, so run it on a set of APTOS's size.
extends: quick
preprocessing: {size: 128}
detector: {size: 384, tile: 96, steps: 900, background_share: 0.3}
pretrain:
  sampler: {patch_size: 48}
  view_size: 48
  frozen: [conv1, bn1, layer1]
  steps: 120
  optimizer: adamw
  lr: 2.0e-4
  weight_decay: 0.05
sweep:
  columns: data.label_fraction
  against: [imagenet]
  grid:
    method:
      imagenet: {pretrain: null}
      simclr-48: &simclr
        pretrain.sampler: whole-image
        pretrain.augmentations.crop: {factor: [0.08, 1.0], measure: area, ratio: [0.75, 1.3333]}
      simclr-96: {<<: *simclr, pretrain.view_size: 96, pretrain.steps: 40}
      lesions 0.7: {mining.threshold: 0.7}
      lesions 0.8: {mining.threshold: 0.8}
      lesions 0.9: {mining.threshold: 0.9}
    evaluator:
      linear: {evaluator: linear}
      finetune: {evaluator: {name: finetune, steps: 40, optimizer: adamw, lr: 3.0e-4, warmup_steps: 5}}
    data.label_fraction: [0.01, 0.05, 0.1, 0.25, 1.0]
