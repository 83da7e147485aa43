"""Until benchmarks/pretrain.py builds `Pretraining` itself."""

from lcl_core.pretraining.task import Pretraining

Contrastive = Pretraining
