"""Small drawn inputs for the contract tests."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lcl_core.data.items import PreparedPhoto, usable
from lcl_core.data.records import Boxes, Photo
from lcl_core.data.store import Store, write_store
from lcl_core.data.synthetic import LESIONS, Drawing, draw_graded
from lcl_core.imaging.picture import Preprocessing
from lcl_core.interfaces.detectors import Example
from lcl_core.interfaces.evaluators import Labelled
from lcl_core.interfaces.samplers import Pool
from lcl_core.models.encoder import Embedder, Encoder
from lcl_core.support.seeds import generator

SMALL = Preprocessing(size=64)


def pool() -> Pool:
    lesions = np.array([[40, 50, 48, 56], [400, 300, 420, 330], [250, 490, 260, 500]], np.float32)
    retinas = np.tile(np.array([0, 10, 512, 502], np.float32), (3, 1))
    photos, classes = np.array([[0, 0, 2], [0, 1, 0]])
    return Pool(512, retinas, lesions, photos, classes, np.array([0.95, 0.4, 0.8], np.float32))


def pool_lines(photo: int, top: int, bottom: int) -> NDArray[np.uint8]:
    """The pictures of `pool`: coarse noise, different in each."""
    coarse = generator(0, "pool", int(photo)).integers(256, size=(32, 32, 3), dtype=np.uint8)
    return coarse.repeat(16, axis=0)[top:bottom].repeat(16, axis=1)


def examples(folder: Path, preprocessing: Preprocessing) -> tuple[list[Example], list[str]]:
    items, drawings = _drawn(folder, [3, 4, 4, 3], preprocessing)
    classes, result = list(LESIONS), []
    for item, drawing in zip(items, drawings, strict=True):
        boxes = Boxes.certain((classes.index(mark.lesion), mark.box) for mark in drawing.marks)
        result.append(Example(item, boxes.moved(item.facts.crop.to_prepared(boxes.xyxy))))
    return result, classes


def labelled(folder: Path) -> Labelled:
    rows = np.arange(15)
    items, _ = _drawn(folder, (rows % 5).tolist(), SMALL)
    embedder = Embedder(Encoder("resnet10t"))
    return Labelled(items, rows % 5, rows, rows >= 10, np.zeros((15, 0), np.float32), embedder)


def patches(side: int = 17, each: int = 24) -> tuple[NDArray[np.uint8], NDArray[np.int_]]:
    """Dark spots, bright spots and plain tissue."""
    rng, labels = generator(0, "patches"), np.arange(3 * each) % 3
    spot = np.exp(-np.square(np.indices((side, side)) - side // 2).sum(axis=0) / 12)[..., None]
    strengths = np.array([-60, 60, 0])[labels] * rng.uniform(0.7, 1.3, len(labels))
    pixels = rng.normal([170, 100, 70], 4, (len(labels), side, side, 3))
    return (pixels + strengths[:, None, None, None] * spot).clip(0, 255).astype(np.uint8), labels


def _drawn(
    folder: Path, grades: list[int], preprocessing: Preprocessing
) -> tuple[list[PreparedPhoto], list[Drawing]]:
    drawings = [draw_graded(generator(0, "sample", n), grade) for n, grade in enumerate(grades)]
    photos = [Photo(folder / f"{number}.png", grade) for number, grade in enumerate(grades)]
    for photo, drawing in zip(photos, drawings, strict=True):
        drawing.image.save(photo.path)
    store = Store(folder, preprocessing)
    write_store([photo.path for photo in photos], store)
    return usable(photos, list(store.outcomes()), "drawn", store)[0], drawings
