# For hundreds of labels or more: lesion measures, corrected by `swap`'s encoder.
extends: swap
evaluator: {name: lesions, encoder: true, kernel: true}
grader: {fuse_eyes: true}
