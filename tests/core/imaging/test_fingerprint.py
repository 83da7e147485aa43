import numpy as np
from PIL import Image, ImageEnhance, ImageOps
from support import fundus

from lcl_core.imaging.fingerprint import (
    MOST_DIFFERENT,
    distances,
    found_in,
    least_distances,
    matches,
    pack,
)
from lcl_core.imaging.picture import Preprocessing, prepare_picture


def fingerprints(photographs):
    return pack([prepare_picture(p, Preprocessing(size=32)).facts.fingerprint for p in photographs])


def test_copies_match_and_other_eyes_do_not(tmp_path):
    image = fundus(height=600)
    image.save(tmp_path / "rough.jpg", quality=40)
    copies = [
        tmp_path / "rough.jpg",
        image.resize((224, 224), Image.BICUBIC),
        ImageEnhance.Brightness(image).enhance(0.7),
        ImageOps.expand(image, 150),
    ]
    known = fingerprints([image])
    assert found_in(fingerprints(copies), known).all()
    assert not found_in(fingerprints([fundus(seed) for seed in range(1, 30)]), known).any()


def test_the_search_finds_what_comparing_every_pair_finds():
    rng = np.random.default_rng(0)
    packed = rng.integers(0, 256, (5000, 128), np.uint8)
    for first, second in rng.integers(5000, size=(50, 2)):
        packed[second] = packed[first] ^ np.packbits(rng.random(1024) < 0.15)
    expected = {
        (i, i + 1 + j)
        for i in range(len(packed))
        for j in np.flatnonzero(distances(packed[i + 1 :], packed[i]) <= MOST_DIFFERENT)
    }
    found = {(i, j) for block in matches(packed) for i, j in zip(*block, strict=True) if i < j}
    assert found == expected
    assert len(found) >= 45


def test_mirrored_and_turned_copies_match_but_do_not_lie_alike():
    image = fundus(height=400)
    known = fingerprints([image])
    turned = fingerprints([image.transpose(way) for way in Image.Transpose])
    rough = fingerprints([image.resize((224, 224)).transpose(way) for way in Image.Transpose])
    assert len(turned) == 7
    assert least_distances(turned, known).max() <= 16
    assert distances(turned, known).min() > MOST_DIFFERENT
    assert found_in(rough, known).all()
    assert found_in(known, rough[-1:]).all()


def test_the_search_finds_turned_copies_across_its_blocks():
    packed = np.random.default_rng(1).integers(0, 256, (4300, 128), np.uint8)
    places = [(7 + way, 4290 - 650 * way) for way in Image.Transpose]
    for (first, second), way in zip(places, Image.Transpose, strict=True):
        packed[[first, second]] = fingerprints([fundus(way + 0), fundus(way + 0).transpose(way)])
    found = {(i, j) for block in matches(packed) for i, j in zip(*block, strict=True) if i < j}
    assert found == set(places)
