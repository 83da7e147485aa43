"""Ready-made parts of a plugin's `Options`, and LCL's own configs."""

from lcl_core.config.choices import Augmentations, editing
from lcl_core.config.loading import load_config
from lcl_core.models.start import EncoderStart
from lcl_core.training.schedule import Optimizer, Schedule

__all__ = ["Augmentations", "EncoderStart", "Optimizer", "Schedule", "editing", "load_config"]
