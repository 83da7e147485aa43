import numpy as np
from PIL import Image, ImageEnhance, ImageOps
from support import fundus

from lcl_core.imaging.fingerprint import MOST_DIFFERENT, distances, found_in, matches, pack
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
