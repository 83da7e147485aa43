"""The model card in each published model folder."""

import json
from typing import Any

from lcl_core.models.folder import ModelFolder

CARD = "README.md"

_PURPOSES = {
    "tissue": "Classifies patches of retina: `lcl tissue map FOLDER PHOTOS --out maps`.",
    "detector": "Finds lesions: `lcl detect FOLDER PHOTOS --out boxes.json`.",
    "encoder": "Turns photographs into features: `lcl embed FOLDER PHOTOS --out features.npz`.",
    "grader": "Grades fundus photographs: `lcl grade FOLDER PHOTOS --out grades.csv`.",
}
_GRADER_FIGURES = ("kappa", "kappa_interval", "n", "accuracy", "referable", "screening")


def model_card(model: ModelFolder, metrics: dict[str, Any]) -> str:
    data = {
        "photographs": model["made"]["photographs"],
        "classes": model.description.get("classes"),
    }
    if model.kind == "detector":
        figures = {
            key: metrics.get("detector", {}).get(key) for key in ("ap50", "ap50_95", "images")
        }
    else:
        data["splits"] = metrics.get("splits")
        figures = {key: metrics.get(key) for key in _GRADER_FIGURES}
    return f"""# LCL {model.kind}

{_PURPOSES[model.kind]}

## Data

{_block(data | {"preprocessing": model["preprocessing"]})}

## Test figures{" of a grader built on it" if model.kind == "encoder" else ""}

{_block(figures)}

## Limits

- This is research software, not a medical device. Its output is not a diagnosis.
- The figures hold for photographs like those of its test set. Other cameras and populations
  usually score lower, so measure on your own before relying on it.
- `trained_on.safetensors` holds fingerprints of the training pictures and hashes of their patient
  ids. Short ids can be guessed from their hashes; train on pseudonyms if you share the model.

`model.json` has the full recipe and the software versions.
"""


def _block(values: dict[str, Any]) -> str:
    """Indented, so that Markdown shows names from users' files as text."""
    lines = [
        f"    {key}: {json.dumps(value)}" for key, value in values.items() if value is not None
    ]
    return "\n".join(lines) or "None were measured."
