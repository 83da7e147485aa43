# The paper's Table 3: methods by share of labels, frozen and fine-tuned.
extends: paper
sweep:
  columns: data.label_fraction
  against: [imagenet]
  grid:
    method:
      imagenet: {pretrain: null}
      simclr-128: &simclr
        pretrain.sampler: whole-image
        pretrain.augmentations.crop: {factor: [0.08, 1.0], measure: area, ratio: [0.75, 1.3333]}
      simclr-224: {<<: *simclr, pretrain.view_size: 224}
      lesions 0.7: {mining.threshold: 0.7}
      lesions 0.8: {mining.threshold: 0.8}
      lesions 0.9: {mining.threshold: 0.9}
    evaluator: [linear, finetune]
    data.label_fraction: [0.01, 0.05, 0.1, 0.25, 1.0]
