# What does each method make of few labels? docs/benchmark.md says how to add sets and arms.
# The pretrained arms share one start, one head, and the number of pixels that they train on.
extends: swap
sweep:
  run_folders: false
  against: [start, whole images]
  columns: data.label_count
  repeat:
    data.label_draw: 20
  grid:
    method:
      start: {pretrain: null}
      whole images:
        pretrain:
          <<: &two-views
            loss: {name: nt-xent, temperature: 0.1}
            augmentations: [crop, rotation, flip, color, grayscale]
            batch_size: 24
            lr: 3.0e-4
          sampler: whole-image
          view_size: 96
          steps: 200
        pretrain.augmentations.crop: {factor: [0.08, 1.0], measure: area, ratio: [0.75, 1.3333]}
      random patches:
        pretrain:
          <<: *two-views
          sampler: {name: random-patch, patch_size: 48, separate_shifts: true}
      lesion patches: {pretrain: *two-views}
      contrast alone: {pretrain.loss.dense: 0}
      background swap: {}
      resnet-18: {pretrain: null, encoder: {without: [], flatten_lighting: false}}
      convnext-t: {pretrain: null, encoder.architecture: convnext_tiny.fb_in22k}
      dinov2-s: {pretrain: null, encoder.architecture: vit_small_patch14_dinov2.lvd142m}
      lesion measures: {pretrain: null, evaluator: lesions}
      best: {evaluator: {name: lesions, encoder: true, kernel: true}, grader.fuse_eyes: true}
      adapt: {pretrain: null, reuse.grader: builtin, grader.fuse_eyes: true}
    data.label_count: [20, 40, 160, null]
