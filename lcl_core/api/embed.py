"""`lcl embed`: feature vectors of photographs."""

from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lcl_core.config.named_models import locate
from lcl_core.data.given import PhotoInputs, name_photographs
from lcl_core.errors import LclError
from lcl_core.files import StrPath, replacing, write_csv
from lcl_core.imaging.decode import BadPhoto
from lcl_core.imaging.picture import Preprocessing
from lcl_core.imaging.stream import pictures
from lcl_core.models.encoder import Embedder
from lcl_core.models.folder import open_model
from lcl_core.models.frozen import FrozenEmbedder
from lcl_core.support.result_files import ResultFile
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
        result = embeddings_file(Path(path))
        with result.writing():
            if result.path.suffix.lower() == ".csv":
                header = [
                    "image",
                    "status",
                    *(f"feature_{n}" for n in range(self.features.shape[1])),
                ]
                rows = zip(self.images, self.statuses, self.features, strict=True)
                write_csv(result.path, header, ([image, status, *v] for image, status, v in rows))
            else:
                with replacing(result.path) as scratch, scratch.open("wb") as file:
                    np.savez(file, features=self.features, image=self.images, status=self.statuses)


def embeddings_file(path: Path) -> ResultFile:
    if path.suffix.lower() not in _SIGNATURES:
        raise LclError(f"{path}: end the name with .npz or .csv.")
    return ResultFile(path, _SIGNATURES[path.suffix.lower()])


def embed(
    model: StrPath, photographs: PhotoInputs, device: str = "auto", precision: str = "auto"
) -> Embeddings:
    """`model` is an encoder's folder, or a grader's, which pools as it does for grading."""
    folder, named = open_model(locate(model), "encoder", "grader"), name_photographs(photographs)
    frozen = FrozenEmbedder(Embedder.load(folder), Runtime.on(device, precision), in_place=True)
    preprocessing = Preprocessing.parse(folder["preprocessing"], str(model))
    statuses, features = [], np.empty((len(named), frozen.network.width), np.float32)
    prepared = pictures([each.source for each in named], preprocessing, "Embedding")
    results = frozen.beside(prepared, attrgetter("pixels"), preprocessing.size)
    for row, (picture, vector) in enumerate(results):
        statuses.append(picture.status if isinstance(picture, BadPhoto) else "ok")
        features[row] = vector
    return Embeddings([each.name for each in named], statuses, features)
