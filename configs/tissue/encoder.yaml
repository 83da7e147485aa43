# The comparison: a linear head on ImageNet features.
extends: tuned
model: encoder
