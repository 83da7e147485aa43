# `best` with every training grade of the whole sets. Give it pool.yaml's encoder (--encoder).
extends: best
sweep:
  run_folders: false
  against: [lesion measures]
  sets:
    IDRiD: {path: sets/whole/idrid}
    DeepDRiD: {path: sets/whole/deepdrid}
    ODIR: {path: sets/whole/odir}
    APTOS: {path: sets/whole/aptos}
  grid:
    method:
      best: {}
      no kernel: {evaluator.kernel: false}
      lesion measures: {evaluator: {encoder: false, kernel: false}}
