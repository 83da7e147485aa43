"""An encoder's state dict for other programs, with the record from which LCL knows it again."""

import base64
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import numpy as numpy_tensors

from lcl_core.data.seen import Seen
from lcl_core.errors import LclError
from lcl_core.models.folder import ModelFolder
from lcl_core.models.foreign import read_record
from lcl_core.support.formats import check_stamp, stamp

SAFETENSORS = ".safetensors"


@dataclass(frozen=True)
class Export:
    #: What the encoder was before pretraining, as in `model.json`.
    start: dict[str, Any] | None
    seen: Seen


def export_record(model: ModelFolder) -> dict[str, Any]:
    return stamp("export") | {
        "encoder": model["encoder"],
        "start": model.description.get("start"),
        "trained_on": base64.b64encode(numpy_tensors.save(model.seen().arrays())).decode(),
    }


def read_export(path: Path) -> Export | None:
    """None for any file that `lcl export` did not write."""
    if not path.is_file() or not (path.suffix.lower() == SAFETENSORS or zipfile.is_zipfile(path)):
        return None
    try:
        record = read_record(path)
    except LclError:
        # A plugin's option may name any file. Whoever reads it as weights refuses it.
        return None
    if "trained_on" not in record:
        return None
    check_stamp(record, "export", path)
    arrays = numpy_tensors.load(base64.b64decode(record["trained_on"]))
    return Export(record["start"], Seen(**arrays))
