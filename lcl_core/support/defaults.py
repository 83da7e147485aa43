"""Which preset a command takes by default. The presets' folder says so, and not the core."""

from lcl_core.support.yaml_files import BUILT_IN, read_yaml


def default_preset(command: str) -> str:
    return str(read_yaml(BUILT_IN / "defaults" / "presets.yaml")[command])
