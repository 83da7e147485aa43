# The sweep of docs/benchmark.md, on the folders that `python -m benchmarks.sets DATA sets` writes.
extends: benchmark
data:
  pretrain:
    - {path: sets/pool/idrid, cohort: idrid}
    - {path: sets/pool/deepdrid, cohort: deepdrid}
    - {path: sets/pool/eyepacs, cohort: eyepacs}
    - {path: sets/pool/odir, cohort: odir}
pretrain: {pool: extra}
sweep:
  sets:
    IDRiD: {path: sets/idrid, cohort: idrid}
    DeepDRiD: {path: sets/deepdrid, cohort: deepdrid}
    EyePACS: {path: sets/eyepacs, cohort: eyepacs}
    ODIR: {path: sets/odir, cohort: odir}
  grid:
    method: {resnet-18: null, convnext-t: null, dinov2-s: null}
