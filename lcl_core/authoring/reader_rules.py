"""The contract of readers of data sets."""

from pathlib import Path
from typing import Any

from lcl_core.authoring import samples
from lcl_core.authoring.rules import require
from lcl_core.interfaces.datasets import DatasetReader, Source
from lcl_core.training.runtime import Job


def check_reader(reader: DatasetReader, job: Job) -> None:
    looked_at = []

    class Watched(Source):
        def __getattribute__(self, name: str) -> Any:
            looked_at.append(name)
            return super().__getattribute__(name)

    source = Watched(job.folder)
    looked_at.clear()
    dataset = reader.read(source)
    require(not (dataset and dataset.photos), "An empty folder holds no photographs.")
    require(reader.read_marks(source) is None, "An empty folder holds no marks.")
    require(looked_at, "It reads nothing: neither read nor read_marks looks at its source.")

    samples.examples(job.folder, samples.SMALL)
    answers = _answers(reader, job.folder)
    require(reader.general or not answers, "It must not claim a plain folder.")
    require(all(each.photos for each in answers), "It gives an empty set. Answer None instead.")

    if write_sample := getattr(reader, "write_sample", None):
        (own := job.folder / "own").mkdir()
        write_sample(own)
        photos = [photo for each in _answers(reader, own) for photo in each.photos]
        require(photos, "It reads nothing from the files that its write_sample wrote.")


def _answers(reader: DatasetReader, folder: Path) -> list[Any]:
    before, source = sorted(folder.rglob("*")), Source(folder)
    answers = [reader.read(source), reader.read_marks(source)]
    require(sorted(folder.rglob("*")) == before, "It must not write into the data.")
    return [each for each in answers if each is not None]
