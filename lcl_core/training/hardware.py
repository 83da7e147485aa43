"""Where, and how precisely, to compute."""

from typing import Literal

from pydantic import NonNegativeFloat

from lcl_core.options import Options


class Hardware(Options):
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    compile: bool = False
    checkpoint_seconds: NonNegativeFloat = 60
