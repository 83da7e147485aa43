# A segmenter, and a grader on its lesion measures. `builtin` is two rounds of this, on more data.
lesions: {healthy: true, self_training: true, default_detector: builtin}
preprocessing: {size: 768}
detector: {name: segmenter, steps: 6000}
mining: {threshold: 0.9}
evaluator: lesions
