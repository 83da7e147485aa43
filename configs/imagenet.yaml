# The fastest way to a grader: ImageNet features and a linear head. It needs no lesion marks.
extends: quick
pretrain: null
