# `best` with every training grade, on the folders of `python -m benchmarks.sets DATA sets`.
# In the folder of four_sets.yaml's sweep, it finds that one's encoder.
extends: four_sets.yaml
# The head cross-validates, and a validation split would take its copies out of the pool.
data: {validation_fraction: 0.0001}
evaluator: {name: lesions, encoder: true}
grader: {fuse_eyes: true}
sweep:
  against: [lesion measures]
  columns: null
  repeat: {data.label_draw: null}
  sets:
    IDRiD: {path: sets/whole/idrid}
    DeepDRiD: {path: sets/whole/deepdrid}
    EyePACS: null
    ODIR: null
  grid:
    method: null
    data.label_count: null
    grader:
      best: {}
      lesion measures: {pretrain: null, evaluator.encoder: false}
