# The paper's supervised baseline: ImageNet weights, fine-tuned on the grades.
extends: paper
pretrain: null
evaluator: finetune
