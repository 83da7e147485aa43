"""The model card in each published model folder."""

import json
from typing import Any

from lcl_core.metrics.omissions import omissions
from lcl_core.models.folder import ModelFolder

CARD = "README.md"

_PURPOSES = {
    "tissue": "Classifies patches of retina: `lcl tissue map FOLDER PHOTOS --out maps`.",
    "detector": "Finds lesions: `lcl detect FOLDER PHOTOS --out boxes.json`.",
    "encoder": "Turns photographs into features: `lcl embed FOLDER PHOTOS --out features.npz`.",
    "grader": "Grades fundus photographs: `lcl grade FOLDER PHOTOS --out grades.csv`.",
}
_BLENDS = (
    "\nIf the patient's other eye is in the same batch, it makes {:.0%} of a photograph's score. "
    "The metrics hold for eyes that come in pairs as often as those of its test set."
)
_DETECTOR_METRICS = ("ap50", "ap50_95", "aupr", "images", "healthy_eyes", "grades_read")
_GRADER_METRICS = (
    "kappa",
    "kappa_interval",
    "n",
    "accuracy",
    "referable",
    "screening",
    "highest_grade",
)


def model_card(model: ModelFolder, metrics: dict[str, Any]) -> str:
    data = {
        "photographs": model["made"].get("photographs"),
        "classes": model.description.get("classes"),
    }
    if model.kind == "detector":
        metrics = {"detector": metrics.get("detector", {})}
        measured = {key: metrics["detector"].get(key) for key in _DETECTOR_METRICS}
    else:
        data |= {key: metrics.get(key) for key in ("splits", "patients")}
        measured = {key: metrics.get(key) for key in _GRADER_METRICS}
    left_out = "".join(f"\n{line}.\n" for line in omissions(metrics))
    weight = model.description.get("decision", {}).get("other_eye_weight")
    return f"""# LCL {model.kind}

{_PURPOSES[model.kind]}{_BLENDS.format(weight) if weight else ""}

## Data

{_block(data | {"preprocessing": model["preprocessing"]})}

## Test metrics{" of a grader built on it" if model.kind == "encoder" else ""}

{_block(measured)}
{left_out}
## Limits

- This is research software, not a medical device. Its output is not a diagnosis.
- The metrics hold for photographs like those of its test set. Other cameras and populations
  usually score lower, so measure on your own before relying on it.
- `trained_on.safetensors` holds fingerprints of the training pictures, by which anyone who has
  a picture can tell that it trained this model. Patient ids are hashed under a key that stays at
  the training site, and nothing can be learnt of them without it.

`model.json` has all its settings and the software versions.
"""


def _block(values: dict[str, Any]) -> str:
    """Indented, so that Markdown shows names from users' files as text."""
    lines = [
        f"    {key}: {json.dumps(value)}" for key, value in values.items() if value is not None
    ]
    return "\n".join(lines) or "None were measured."
