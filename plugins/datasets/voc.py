"""Lesion boxes in Pascal VOC XML."""

from collections.abc import Sequence
from pathlib import Path

from lcl_core.data.records import Mark, MarkSet
from lcl_core.errors import LclError
from lcl_core.interfaces.datasets import DatasetReader, Source

from .marks import Annotation, in_pixels, join_by_file_name, mark_files, numbers, read_xml


class Voc(DatasetReader):
    """Pascal VOC: one XML file a photograph, with the photograph's name."""

    general = True

    def read_marks(self, source: Source) -> MarkSet | None:
        files, root = mark_files(source, ".xml")
        return read_voc(files, root, source.images or root)


def read_voc(files: Sequence[Path], root: Path, images: Path) -> MarkSet | None:
    annotations = []
    for file in files:
        document = read_xml(file)
        if document.tag != "annotation":
            continue
        marks = []
        for lesion in document.findall("object"):
            edges = (lesion.findtext(f"bndbox/{e}") for e in ("xmin", "ymin", "xmax", "ymax"))
            left, top, right, bottom = numbers(edges, 4, file)
            if not (name := lesion.findtext("name", "").strip()):
                raise LclError(f"{file}: an object has no name.")
            # VOC counts pixels from 1, and includes both ends.
            marks.append(Mark(name, (left - 1, top - 1, right, bottom)))
        sides = (document.findtext(f"size/{side}") or 0 for side in ("width", "height"))
        width, height = numbers(sides, 2, file)
        read = in_pixels(marks, (width, height), file)
        # The name inside the file is often stale, so the file's own name counts.
        annotations.append(Annotation(file.stem, file, read))
    return join_by_file_name(annotations, root, images) if annotations else None
