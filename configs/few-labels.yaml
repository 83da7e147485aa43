# Do lesion patches help when labels are few? All arms have one start, one schedule and one head.
extends: quick
data: {label_fraction: 0.1}
sweep:
  against: [imagenet, whole images, random patches]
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
