# The paper's Table 1: how many lesions each threshold keeps.
extends: paper
sweep:
  until: mine
  grid:
    mining.threshold: [0.7, 0.8, 0.9]
