# Do lesions help when labels are few? All arms have one start, 4,800 views and one head.
extends: lesion-maps
data: {label_fraction: 0.1}
mining: {threshold: 0.8}
encoder: {architecture: resnet18.tv_in1k}
pretrain:
  loss: {name: nt-xent, temperature: 0.1}
  frozen: [conv1, bn1, layer1]
  batch_size: 16
  lr: 2.0e-4
evaluator: linear
sweep:
  against: [imagenet, whole images, random patches]
  columns: grader.pooling
  repeat:
    pretrain.seed: 3
    data.label_draw: 20
  grid:
    method:
      imagenet: {pretrain: null}
      whole images:
        pretrain.sampler: whole-image
        pretrain.augmentations.crop: {factor: [0.08, 1.0], measure: area, ratio: [0.75, 1.3333]}
      random patches: {pretrain.sampler: {name: random-patch, separate_shifts: true}}
      lesion patches: {}
      lesion maps:
        mining.threshold: 0.3
        pretrain: {loss: lesion-map, batch_size: 32, lr: 5.0e-4}
    grader.pooling: [mean, mean-max]
