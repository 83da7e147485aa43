import logging
import math

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter
from support import fake_item, write

from lcl_core.data.findings import Findings
from lcl_core.data.grades import Grade
from lcl_core.data.labels import label_rows
from lcl_core.data.oedema_labels import OEDEMA_COLUMNS, oedema_risks
from lcl_core.data.records import Boxes
from lcl_core.errors import LclError
from lcl_core.imaging.landmarks import Landmarks, find_landmarks
from lcl_core.imaging.picture import Preprocessing, prepare_picture
from lcl_core.metrics.oedema import oedema_line, oedema_metrics
from lcl_core.models.oedema import Oedema, OedemaClasses, Signs

SIDE, DIAMETER = 480, 70
DISC, FOVEA = np.array([75.0, 225.0]), np.array([250.0, 245.0])


def eye(shift=(0, 0), spots=(), pit=0.3):
    """A 45 degree field whose vessels leave the disc and arch around the fovea."""
    disc, fovea = DISC + shift, FOVEA + shift
    y, x = np.indices((SIDE, SIDE)) + 0.5
    rim = np.hypot(x - SIDE / 2, y - SIDE / 2) / (SIDE / 2 - 4)
    shade = 1 - pit * np.exp(-((np.hypot(x - fovea[0], y - fovea[1]) / 32) ** 2))
    pixels = (shade * (1 - 0.2 * rim**2))[..., None] * [200, 105, 50]
    image = Image.fromarray(pixels.astype(np.uint8))
    draw = ImageDraw.Draw(image)
    draw.circle(disc.tolist(), DIAMETER / 2, fill=(250, 190, 130))
    along = np.linspace(0, 1, 30)
    for side in (1, -1):
        arcades = [(400 * along**2.2, height * np.sin(1.9 * along)) for height in (125, 170)]
        straight = [(across * along, down * along) for across, down in [(-300, 90), (-200, 250)]]
        for across, down in [*arcades, *straight, (20 * along, 300 * along)]:
            path = disc + np.column_stack([across, side * down])
            draw.line(path.ravel().tolist(), fill=(140, 45, 30), width=5)
    for place, radius, colour in spots:
        draw.circle(list(place), radius, fill=colour)
    return np.asarray(image.filter(ImageFilter.GaussianBlur(1.2))) * (rim < 1)[..., None]


def landmarks_of(pixels, **preprocessing):
    return find_landmarks(prepare_picture(pixels, Preprocessing(**{"size": 256} | preprocessing)))


def is_at(found, place):
    return found is not None and np.hypot(*(found - place)) < DIAMETER / 3


@pytest.mark.parametrize(
    ("turn", "move"),
    [
        (lambda pixels: pixels, lambda x, y: (x, y)),
        (np.fliplr, lambda x, y: (SIDE - x, y)),
        (lambda pixels: pixels[::-1, ::-1], lambda x, y: (SIDE - x, SIDE - y)),
        (lambda pixels: pixels.transpose(1, 0, 2), lambda x, y: (y, x)),
        (lambda p: np.pad(p[40:-40], ((0, 0), (150, 30), (0, 0))), lambda x, y: (x + 150, y - 40)),
    ],
    ids=["upright", "mirrored", "inverted", "on its side", "cut and off centre"],
)
@pytest.mark.parametrize("fit", ["pad", "stretch"])
def test_landmarks_are_found_in_the_originals_pixels(turn, move, fit):
    found = landmarks_of(np.ascontiguousarray(turn(eye())), fit=fit)
    assert is_at(found.disc, move(*DISC))
    assert is_at(found.fovea, move(*FOVEA))
    assert found.diameter == pytest.approx(DIAMETER, rel=0.1)


def test_a_field_centred_on_the_disc():
    found = landmarks_of(eye(shift=(165, 10)))
    assert is_at(found.disc, np.add(DISC, (165, 10)))
    assert is_at(found.fovea, np.add(FOVEA, (165, 10)))


def test_a_landmark_outside_the_field_is_not_made_up():
    temporal, nasal = landmarks_of(eye(shift=(-120, 0))), landmarks_of(eye(shift=(290, 0)))
    assert temporal.disc is None
    assert is_at(temporal.fovea, FOVEA - [120, 0])
    assert is_at(nasal.disc, np.add(DISC, (290, 0)))
    assert nasal.fovea is None


def test_a_plaque_is_no_disc_and_a_bleed_no_fovea():
    found = landmarks_of(
        eye(spots=[((400, 250), 35, (255, 230, 140)), ((230, 80), 24, (90, 20, 15))])
    )
    assert is_at(found.disc, DISC)
    assert is_at(found.fovea, FOVEA)


def test_in_a_blank_field_the_fovea_may_be_anywhere():
    rim = np.hypot(*np.indices((SIDE, SIDE)) - SIDE / 2) / 236
    noise = np.random.default_rng(0).normal(1, 0.01, (SIDE, SIDE, 1))
    pixels = ((rim < 1) * (1 - 0.2 * rim**2))[..., None] * noise * [200, 105, 50]
    found = landmarks_of(pixels.astype(np.uint8))
    assert found.disc is None and found.fovea is None
    assert np.ptp(found.possible_foveas, axis=0).min() > SIDE / 2


CLASSES = ["bleed", "drusen", "exudate"]
NAMES = OedemaClasses(exudate="exudate", red=["bleed"])
OEDEMA = Oedema(exudate="exudate", red=["bleed"], anywhere=1.5, near_fovea=1.4)
#: In an original of 100 pixels, whose maps have 64 cells.
MIDDLE = np.array([50.0, 50.0])
SEEN = Landmarks(np.array([12.0, 50.0]), MIDDLE, 15, MIDDLE[None])
NEAR, FAR, RED = np.s_[31:33, 31:35], np.s_[8:10, 28:32], np.s_[50, 20:30]


def findings_of(maps):
    return Findings(Boxes.certain([]), maps, fake_item(0).facts, 100)


def judged(landmarks=SEEN, **lesions):
    maps = np.zeros((3, 64, 64), np.float32)
    for name, place in lesions.items():
        maps[CLASSES.index(name)][place] = 1
    return OEDEMA.judged(Grade("a"), findings_of(maps), CLASSES, landmarks)


def test_the_risk_goes_by_the_distance_to_the_fovea():
    row, signs = judged(exudate=NEAR, bleed=RED), math.sqrt(math.log(9) * (0.5 + math.log(11)))
    assert (row.oedema_risk, row.fovea, row.disc, row.note) == (2, (50, 50), (12, 50), None)
    assert row.oedema_score == pytest.approx(signs / (signs + 1.4))
    far = judged(exudate=FAR, bleed=RED)
    assert (far.oedema_risk, far.oedema_score) == (1, 0)
    assert judged(exudate=np.s_[:16], bleed=RED).oedema_risk == 1
    assert judged(drusen=NEAR, bleed=RED).oedema_risk == 0


def test_without_red_lesions_only_a_plaque_counts():
    assert judged(exudate=NEAR).oedema_risk == 0
    assert judged(exudate=np.s_[27:37, 27:37]).oedema_risk == 2


def test_exudates_near_any_place_where_a_lost_fovea_may_be_count():
    lost = Landmarks(None, None, 15, np.array([[50.0, 80.0], [47.0, 14.0]]))
    row = judged(lost, exudate=FAR, bleed=RED)
    assert (row.oedema_risk, row.fovea, row.note) == (2, None, "the fovea was not found")


def test_more_lesions_never_lower_the_signs():
    rng = np.random.default_rng(0)
    for _ in range(10):
        maps = rng.random((3, 128, 128), np.float32) ** 4000
        more = np.maximum(maps, rng.random(maps.shape, np.float32) ** 4000)
        before, after = (NAMES.signs(findings_of(each), CLASSES, SEEN) for each in (maps, more))
        assert np.less_equal(before, after).all()
        assert after.near_fovea <= after.anywhere


def test_a_detector_without_the_classes_is_refused():
    with pytest.raises(LclError, match="'exudate', which the detector does not find"):
        NAMES.signs(findings_of(np.zeros((1, 64, 64), np.float32)), ["bleed"], SEEN)


def test_thresholds_are_fitted():
    signs = [Signs(0, 0), Signs(1, 0.5), Signs(2, 0.2), *(Signs(5, near) for near in (1, 2, 3, 4))]
    fitted = Oedema.fit(NAMES, signs, [0, 0, 1, 2, 2, 2, 2], sensitivity=0.75)
    assert fitted == Oedema(exudate="exudate", red=["bleed"], anywhere=1.5, near_fovea=2)
    with pytest.raises(LclError, match="risk 0 and of risk 2"):
        Oedema.fit(NAMES, signs[:3], [0, 0, 1])


@pytest.mark.parametrize(
    ("header", "cells", "risks"),
    [
        ("Risk of macular edema ", ["0", "1", "2.0", ""], [0, 1, 2, None]),
        ("Risk of macular edema", ["0", "1", "1", "0"], [0, 1, 1, 0]),
        ("adjudicated_dme", ["0", "1", "1", "NA"], [0, 2, 2, None]),
        ("DME", ["0", "1", "2", "ungradable"], [0, 1, 2, None]),
        ("Oedema", ["No", "YES", "none", "TRUE"], [0, 2, 0, 2]),
        ("camera", ["0", "1", "2", "2"], [None] * 4),
        ("dme", ["0", "1", "2", "3"], [None] * 4),
    ],
)
def test_oedema_grades_are_read(tmp_path, caplog, monkeypatch, header, cells, risks):
    monkeypatch.setattr(logging.getLogger("lcl"), "propagate", True)
    lines = "".join(f"{n}.jpg,{n},{cell}\n" for n, cell in enumerate(cells))
    path = write(tmp_path / "truth.csv", f"image,grade,{header}\n{lines}")
    assert oedema_risks(label_rows(path, {}, OEDEMA_COLUMNS)) == risks
    assert ("line 5: oedema is not scored" in caplog.text) == ("3" in cells)


def test_oedema_metrics():
    scores, positive = np.array([0.1, 0.6, 0.4, 0.7, 0.9]), np.arange(5) >= 2
    line = oedema_line(oedema_metrics(positive, scores, scores >= 0.5, range(5)))
    assert line.startswith("Macular oedema in 3 of 5: AUC 0.833 (")
    assert "sensitivity 0.667" in line and "specificity 0.500" in line
