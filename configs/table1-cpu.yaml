# The paper's Table 1, with `quick`'s detector.
extends: quick
sweep:
  until: mine
  grid:
    mining.threshold: [0.7, 0.8, 0.9]
