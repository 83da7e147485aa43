"""IDRiD (Porwal et al. 2018), as its publishers lay it out."""

from pathlib import Path

from lcl_core.data.labels import attach, read_labels
from lcl_core.data.listing import child, find_photos
from lcl_core.data.masks import masked_photo
from lcl_core.data.records import Dataset, MarkSet, Photo, Split, counted
from lcl_core.errors import LclError
from lcl_core.interfaces.datasets import DatasetReader, Source

_SETS: dict[Split, str] = {"train": ".*training.*", "test": ".*testing.*"}
_ORIGINALS = ".*original.*images"
_TRUTHS = ".*groundtruths"
_LESIONS = {"MA": "microaneurysm", "HE": "haemorrhage", "EX": "hard_exudate", "SE": "soft_exudate"}


class Idrid(DatasetReader):
    """The Indian Diabetic Retinopathy Image Dataset: grades and lesion masks."""

    def read(self, source: Source) -> Dataset | None:
        root = _part(source.path, "disease.*grading")
        if root is None:
            return None
        dataset = Dataset([])
        for split, pattern in _SETS.items():
            if folder := child(root, _ORIGINALS, pattern):
                labels = child(root, _TRUTHS, pattern + r"\.(csv|xlsx)")
                if labels is None:
                    raise LclError(f"{root}: has no label file for '{folder.name}'.")
                rows = read_labels(labels, source.scale, source.columns)
                dataset += attach(rows, find_photos(folder), split)
        return dataset

    def read_marks(self, source: Source) -> MarkSet | None:
        root = _part(source.path, "segmentation")
        if root is None:
            return None
        marks = MarkSet([])
        for split, pattern in _SETS.items():
            folder, truths = child(root, _ORIGINALS, pattern), child(root, _TRUTHS, pattern)
            if folder is None:
                continue
            if truths is None:
                raise LclError(f"{root}: has no masks for '{folder.name}'.")
            masks = {path.stem: path for path in find_photos(truths)}
            for path in find_photos(folder):
                masks.pop(f"{path.stem}_OD", None)
                own = {
                    lesion: mask
                    for code, lesion in _LESIONS.items()
                    if (mask := masks.pop(f"{path.stem}_{code}", None))
                }
                marks.photos.append(masked_photo(Photo(path, split=split), own))
            marks.problems += counted(
                "missing_photograph", "masks have no photograph", list(masks.values())
            )
        return marks


def _part(path: Path, name: str) -> Path | None:
    """The part of the download with this name: `path` itself, or up to two levels below it."""
    pattern = rf".*{name}"
    for folder in (child(path, pattern, pattern), child(path, pattern), path):
        if folder and child(folder, _ORIGINALS):
            truths = child(folder, _TRUTHS)
            is_segmentation = truths is not None and "segmentation" in truths.name.lower()
            if folder != path or (truths and is_segmentation == (name == "segmentation")):
                return folder
    return None
