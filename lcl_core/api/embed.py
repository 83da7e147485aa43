"""`lcl embed`: feature vectors of photographs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lcl_core.data.given import PhotoInputs, name_photographs
from lcl_core.errors import LclError
from lcl_core.files import StrPath, replacing, write_csv
from lcl_core.imaging.decode import BadPhoto
from lcl_core.imaging.picture import Preprocessing
from lcl_core.models.encoder import Embedder
from lcl_core.models.folder import open_model
from lcl_core.models.frozen import FrozenEmbedder
from lcl_core.support.outputs import require_replaceable
from lcl_core.training.runtime import Runtime

_SIGNATURES = {".csv": b"image,status,feature_0", ".npz": b"features.npy"}


@dataclass(frozen=True)
class Embeddings:
    images: list[str]
    statuses: list[str]
    #: (photographs, width). A row whose status is not `ok` is NaN.
    features: NDArray[np.float32]

    def save(self, path: StrPath) -> None:
        """As `.npz` (the arrays `features`, `image` and `status`) or `.csv`."""
        path = require_embeddings_file(Path(path))
        if path.suffix.lower() == ".csv":
            header = ["image", "status", *(f"feature_{n}" for n in range(self.features.shape[1]))]
            rows = zip(self.images, self.statuses, self.features, strict=True)
            write_csv(path, header, ([image, status, *values] for image, status, values in rows))
            return
        with replacing(path) as scratch, scratch.open("wb") as file:
            np.savez(file, features=self.features, image=self.images, status=self.statuses)


def require_embeddings_file(path: Path) -> Path:
    if path.suffix.lower() not in _SIGNATURES:
        raise LclError(f"{path}: end the name with .npz or .csv.")
    require_replaceable(path, _SIGNATURES[path.suffix.lower()])
    return path


def embed(
    model: StrPath, photographs: PhotoInputs, device: str = "auto", precision: str = "auto"
) -> Embeddings:
    """`model` is an encoder's folder, or a grader's, which pools as it does for grading."""
    folder, named = open_model(Path(model), "encoder", "grader"), name_photographs(photographs)
    frozen = FrozenEmbedder(Embedder.load(folder), Runtime.on(device, precision), in_place=True)
    preprocessing = Preprocessing.parse(folder["preprocessing"], str(model))
    statuses, features = [], np.empty((len(named), frozen.network.width), np.float32)
    results = frozen.stream([each.source for each in named], preprocessing, "Embedding")
    for row, (picture, vector) in enumerate(results):
        statuses.append(picture.status if isinstance(picture, BadPhoto) else "ok")
        features[row] = vector
    return Embeddings([each.name for each in named], statuses, features)
