# One encoder for all sets, from the photographs that `python -m benchmarks.sets DATA sets` pools.
extends: best
data:
  path: sets/idrid
  cohort: idrid
  pretrain:
    - {path: sets/pool/idrid, cohort: idrid}
    - {path: sets/pool/deepdrid, cohort: deepdrid}
    - {path: sets/pool/eyepacs, cohort: eyepacs}
    - {path: sets/pool/odir, cohort: odir}
pretrain: {pool: extra}
