# Our most accurate grader across cameras: lesion measures, corrected by `swap`'s encoder.
extends: swap
evaluator: {name: lesions, encoder: true}
grader: {fuse_eyes: true}
