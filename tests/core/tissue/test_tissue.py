import numpy as np
import pytest
from PIL import Image, ImageDraw
from sklearn.linear_model import LogisticRegression
from support import TINY, fundus, rows_of, without

import lcl_core
from lcl_core import LclError
from lcl_core.authoring.samples import patches
from lcl_core.data.records import Mark
from lcl_core.data.synthetic import draw_fundus, write_synthetic
from lcl_core.imaging.picture import Preprocessing, prepare_picture
from lcl_core.models.folder import open_model
from lcl_core.tissue.config import Drawing
from lcl_core.tissue.evaluation import cross_validated
from lcl_core.tissue.sites import healthy_sites, lesion_sites
from lcl_core.tissue.sources import FILTER_NOTE, load_patches

BRIEF = {"model.burn_in": 5, "model.draws": 5}
SMALL = BRIEF | {"patches": {"size": 192, "patch_size": 15, "per_class": 40}, "test_fraction": 0.4}


@pytest.fixture(scope="module")
def fitted(drawn, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tissue")
    return folder, lcl_core.fit_tissue(drawn / "marked", folder, settings=SMALL)


def test_evaluation_uses_only_unseen_photographs_and_beats_its_control(fitted, drawn, tmp_path):
    folder, classifier = fitted
    training = load_patches(drawn / "marked", classifier.config)
    test = load_patches(drawn / "marked", classifier.config, open_model(folder, "tissue").seen())
    assert len({*training.photographs} | {*test.photographs}) == 8
    assert not {*training.photographs} & {*test.photographs}

    write_synthetic(tmp_path / "other", patients=0, marked=6, seed=4)
    metrics = lcl_core.evaluate_tissue(
        folder, drawn / "marked", tmp_path / "out", cross=[tmp_path / "other" / "marked"]
    )
    assert metrics["classes"] == ["background", "bright_lesion", "dark_lesion", "vessel"]
    assert np.shape(metrics["mahalanobis"]) == (4, 4)
    for each in metrics["sets"].values():
        lesion = each["tasks"]["lesion"]
        assert min(lesion["auc"], lesion["auc_frozen"]) > max(
            0.95, lesion["auc_mean_colour"] - 0.02
        )
        assert FILTER_NOTE in each["notes"]
    assert "Columns of Θ" in (tmp_path / "out" / "report.html").read_text()


def test_a_map_finds_the_lesions_at_their_original_place(fitted, tmp_path):
    drawing = draw_fundus(np.random.default_rng(8), lesions=6, height=500)
    lcl_core.write_tissue_maps(fitted[1], drawing.image, tmp_path, stride=2)
    stored = np.load(tmp_path / f"{rows_of(tmp_path / 'maps.csv')[0]['files']}.npz")
    for mark in drawing.marks:
        x, y = np.reshape(mark.box, (2, 2)).mean(axis=0)
        shares = stored["probabilities"][
            np.abs(stored["y"] - y).argmin(), np.abs(stored["x"] - x).argmin()
        ]
        assert stored["classes"][shares.argmax()] == fitted[1].config.class_of(mark.lesion)


def test_sites_follow_the_masks_and_keep_clear_of_marks():
    image = fundus(lesions=0).crop(fundus(lesions=0).getbbox())
    picture = prepare_picture(image, Preprocessing(size=200))
    ring = Image.new("1", (40, 40))
    ImageDraw.Draw(ring).ellipse((0, 0, 39, 39), outline=1, width=8)
    marks = [
        Mark("ring", (60, 60, 100, 100), np.asarray(ring)),
        Mark("speck", (120, 120, 122, 122)),
        Mark("disputed", (130, 60, 150, 80), certain=False),
    ]
    vessels = np.zeros((200, 200), bool)
    vessels[:, 140] = True
    drawing, rng = Drawing(patch_size=11), np.random.default_rng(0)
    sites = lesion_sites(picture, marks, str, drawing, rng)
    sites |= healthy_sites(picture, marks, vessels, drawing, rng)

    assert 13 < np.hypot(*(sites["ring"][0] - 79.5)) < 19
    assert not len(sites["speck"]) and "disputed" not in sites
    assert (sites["vessel"][:, 0] == 140).all() and (
        np.abs(sites["background"][:, 0] - 140) > 5
    ).all()
    normal = np.vstack([sites["vessel"], sites["background"]])
    assert (np.abs(normal - (140, 70)).max(axis=1) >= 15).all()


def test_folds_never_split_a_photograph():
    photographs = np.repeat(list("abcdefgh"), 5)
    positive = np.repeat([True, False] * 4, 5)
    # These features name the photograph and nothing else, so they are worthless out of fold.
    scores = cross_validated(
        LogisticRegression(fit_intercept=False), np.eye(8).repeat(5, axis=0), positive, photographs
    )
    assert scores == pytest.approx(0, abs=1e-9)


def save_patches(folder, side=9):
    for number, (patch, label) in enumerate(zip(*patches(side), strict=True)):
        (folder / "xyz"[label]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(patch).save(folder / "xyz"[label] / f"eye{number // 3}_{number}.png")
    return folder


def test_a_folder_for_each_class_works_with_any_names_and_size(tmp_path):
    data = save_patches(tmp_path / "data")
    assert (
        lcl_core.fit_tissue(data, tmp_path / "model", settings=BRIEF).config.patches.patch_size == 9
    )
    metrics = lcl_core.evaluate_tissue(tmp_path / "model", data, tmp_path / "out")["sets"][
        "same-set"
    ]
    assert metrics["patches"] == {"x": 5, "y": 5, "z": 5}
    assert metrics["tasks"]["x"]["auc_frozen"] > 0.9


def test_mixed_sizes_and_a_single_class_are_refused(tmp_path):
    data = save_patches(tmp_path / "data")
    Image.new("RGB", (11, 11)).save(data / "y" / "large.png")
    with pytest.raises(LclError, match=r"large\.png: is 11 pixels wide"):
        lcl_core.fit_tissue(data, tmp_path / "model")
    for name in "yz":
        (data / name).rename(tmp_path / name)
    with pytest.raises(LclError, match="two or more classes"):
        lcl_core.fit_tissue(data, tmp_path / "model")


def test_the_tissue_detector_feeds_pretraining(drawn, tmp_path):
    detector = {"name": "tissue", "size": 192, "patch_size": 15, "per_class": 60, "stride": 3}
    settings = without(TINY, "detector") | {"detector": detector, "mining.threshold": 0.6}
    metrics = lcl_core.run(
        "demo",
        tmp_path,
        data=drawn / "graded",
        lesions=drawn / "marked",
        settings=settings,
        until="pretrain",
    ).metrics
    assert metrics["detector"]["on_lesion"][2]["precision"] > 0.5
    assert metrics["mining"]["lesions"] > 100


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ignore": ["irma", "hard_exudat"]}, "ignore: there is no class 'hard_exudat'. Did you"),
        ({"classes.red": ["hemorage"]}, "classes.red: there is no class 'hemorage'"),
        ({"tasks.mine": ["vessel", "brigt_lesion"]}, "Did you mean 'bright_lesion'"),
        ({"model.burn_in": 2, "model": "encoder"}, "model.burn_in: no effect"),
    ],
)
def test_a_setting_without_effect_is_refused_before_any_work(settings, message, drawn, tmp_path):
    with pytest.raises(LclError, match=message):
        lcl_core.fit_tissue(drawn / "marked", tmp_path / "model", settings=settings)
    assert not any(tmp_path.iterdir())


def test_what_folders_of_patches_or_a_model_cannot_use_is_refused(fitted, drawn, tmp_path):
    data, out = save_patches(tmp_path / "data"), tmp_path / "out"
    with pytest.raises(LclError, match=r"patches\.per_class, ignore: no effect"):
        lcl_core.fit_tissue(data, out, settings={"patches.per_class": 5, "ignore": ["x"]})
    with pytest.raises(LclError, match="--extra has no effect"):
        lcl_core.evaluate_tissue(fitted[0], drawn / "marked", out, extra=data)
    with pytest.raises(LclError, match="has no class that"):
        lcl_core.fit_tissue(drawn / "marked", out, extra=drawn / "marked", settings=SMALL)
