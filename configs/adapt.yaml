# Adapts `builtin` to a site, from 20 grades up. No network is trained.
reuse: {grader: builtin}
preprocessing: {size: 768}
evaluator: lesions
grader: {fuse_eyes: true, target_sensitivity: 0.85}
