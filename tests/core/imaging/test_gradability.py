import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageFilter
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import mahalanobis
from support import fundus

from lcl_core.errors import LclError
from lcl_core.imaging.appearance import MEASURES, Familiar, describe
from lcl_core.imaging.blur import blur
from lcl_core.imaging.gradability import LEAST_QUALITY, quality
from lcl_core.imaging.picture import Preprocessing, prepare_picture

EYE = fundus(height=400)


def prepared(photograph, size=224, **options):
    return prepare_picture(photograph, Preprocessing(size=size, **options))


def spoilt(change, image=EYE):
    inside = np.asarray(EYE).any(axis=2, keepdims=True)
    return (change(np.asarray(image, float)) * inside).round().clip(0, 255).astype(np.uint8)


def test_the_blur_is_gaussian():
    plane = np.random.default_rng(0).random((40, 50), np.float32)
    assert blur(plane, 1.5)[8:-8, 8:-8] == pytest.approx(
        gaussian_filter(plane, 1.5)[8:-8, 8:-8], abs=1e-3
    )


@pytest.mark.parametrize("size", [32, 64, 96, 128, 160, 224, 512, 1024])
def test_drawn_photographs_can_be_judged_at_every_size(size):
    drawings = [fundus(n, 5 * n, height) for n, height in enumerate([96, 192, 384] * 2)]
    assert min(quality(prepared(each, size)) for each in drawings) > LEAST_QUALITY


def test_what_hides_the_retina_is_under_the_threshold():
    blurred = EYE.filter(ImageFilter.GaussianBlur(9))
    noise = np.random.default_rng(0).normal(0, 12, (400, 500, 3))
    hidden = {
        "blurred": spoilt(lambda pixels: pixels, blurred),
        "blurred and grainy": spoilt(lambda pixels: pixels + noise, blurred),
        "dark": spoilt(lambda pixels: 0.12 * pixels),
        "veiled": spoilt(lambda pixels: 0.06 * pixels + (190, 150, 120)),
    }
    clear = prepared(EYE)
    for name, pixels in hidden.items():
        square = Image.fromarray(pixels).resize((224, 224), Image.BILINEAR, clear.facts.crop.source)
        assert quality(replace(clear, pixels=np.asarray(square))) < LEAST_QUALITY, name


def test_a_dim_or_red_free_retina_can_be_judged():
    for photograph in (spoilt(lambda pixels: 0.5 * pixels), EYE.getchannel("G")):
        assert quality(prepared(photograph)) > 0.8


def test_quality_falls_with_blur_alike_at_every_size():
    ladder = [spoilt(lambda p: p, EYE.filter(ImageFilter.GaussianBlur(r))) for r in (0, 2, 3, 5)]
    ways = [{"size": 224}, {"size": 512}, {"size": 768}, {"size": 512, "fit": "stretch"}]
    scores = np.array([[quality(prepared(each, **way)) for way in ways] for each in ladder])
    assert (np.diff(scores, axis=0) < 0).all()
    assert np.ptp(scores, axis=1).max() < 0.05


def test_a_camera_is_told_from_others_whatever_the_disease():
    def looks(change, seeds, lesions):
        return [describe(prepared(change(fundus(seed, lesions)), 128)) for seed in seeds]

    familiar = Familiar.fit(looks(Image.Image.copy, range(20), 0))
    assert all(map(familiar.covers, looks(Image.Image.copy, range(20, 30), 20)))
    for camera in (
        lambda image: image.crop((0, 22, 240, 170)),
        lambda image: (np.asarray(image) * (0.8, 1.1, 1.8)).astype(np.uint8),
        lambda image: image.getchannel("G"),
    ):
        assert not any(map(familiar.covers, looks(camera, range(20, 25), 0)))


@pytest.mark.parametrize(("cameras", "count"), [(1, 20), (1, 300), (4, 60), (4, 1000)])
def test_further_photographs_of_the_same_cameras_are_covered(cameras, count):
    rng = np.random.default_rng(count)
    centres = rng.normal(0, 0.5, (cameras, len(MEASURES)))
    known, further = (
        centres[rng.integers(cameras, size=n)] + rng.normal(0, 0.1, (n, len(MEASURES)))
        for n in (count, 300)
    )
    familiar = Familiar.fit(known)
    assert np.mean([familiar.covers(each) for each in further]) >= 0.97
    assert not any(familiar.covers(each + 3) for each in further)
    assert Familiar.fit(known[::-1]) == familiar


def test_a_stray_photograph_does_not_make_its_camera_familiar():
    known = np.random.default_rng(0).normal(0, 0.1, (200, len(MEASURES)))
    known[0] += 3
    assert not Familiar.fit(known).covers(known[0])


@pytest.mark.parametrize("count", [1, 2, 100])
def test_what_is_stored_is_json_and_no_photographs_numbers(count):
    known = np.random.default_rng(0).normal(0, 0.1, (count, len(MEASURES)))
    familiar = Familiar.parse(json.loads(json.dumps(Familiar.fit(known).dump())), "model.json")
    assert np.abs(known[:, None] - familiar.centres).max(axis=2).min() > 0.005
    inverse = np.linalg.inv(familiar.spread)
    expected = min(mahalanobis(known[0], centre, inverse) for centre in familiar.centres)
    assert familiar.distance(known[0]) == pytest.approx(expected)
    assert familiar.covers(known[0])


def test_a_damaged_spread_is_refused():
    with pytest.raises(LclError, match="covariance"):
        Familiar.parse({"centres": [[0, 0]], "spread": [[1, 0], [0, -1]], "reach": 4}, "model.json")
