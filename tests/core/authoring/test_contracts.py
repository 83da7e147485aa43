"""Each contract against plugins that break it."""

import numpy as np
import pytest
import torch
from torch import nn

from lcl_core import LclError, registry
from lcl_core.authoring import samples
from lcl_core.authoring.contracts import check_plugin
from lcl_core.data.records import Boxes, Dataset
from lcl_core.imaging.picture import Preprocessing
from lcl_core.interfaces.augmentations import GeometricAugmentation, PixelAugmentation, identities
from lcl_core.interfaces.datasets import DatasetReader
from lcl_core.interfaces.detectors import Detector, DetectorState, MaskDetector
from lcl_core.interfaces.evaluators import Fit
from lcl_core.interfaces.losses import Learner, Loss, Objective
from lcl_core.interfaces.samplers import Sampler, Windows
from lcl_core.interfaces.tissue_models import TissueModel
from lcl_core.models.heads import apply_head
from lcl_plugins.evaluators.linear import Linear


def evaluator(held_out):
    class Broken(Linear):
        def fit(self, data, job):
            head = super().fit(data, job).head
            return Fit(head, held_out(data, self))

    return Broken


def in_sample(data, plugin):
    head = Linear(penalties=[1e-3]).fit(data, None).head
    return apply_head(plugin.head(head), data.features)


def detector(box, shift=lambda: 0.0):
    class Broken(Detector):
        preprocessing = Preprocessing(size=64)

        def fit(self, examples, classes, job):
            return DetectorState(classes, {"shift": shift()})

        def restore(self, state, runtime):
            self.shift = state.settings["shift"]

        def detect(self, picture):
            return Boxes.certain([(0, np.add(box, self.shift))])

    return Broken


def outliner(maps):
    class Outlining(MaskDetector):
        preprocessing, self_trains = Preprocessing(size=64), True

        def fit(self, examples, classes, job):
            assert {each.known for each in examples} == {"marked", "healthy", "diseased"}
            return DetectorState(classes[:2])

        def restore(self, state, runtime):
            pass

        def maps(self, picture):
            return maps(np.full((2, 16, 16), 0.75, np.float32))

    return Outlining


class TunesOnLesions(Linear):
    frozen, uses_lesions = False, True


def sampler(boxes, declares_lesions=False):
    class Chosen(Sampler):
        uses_lesions = declares_lesions

        def windows(self, pool, items, rng):
            return Windows(items, np.tile(boxes(pool), (len(items), 2, 1)))

    return Chosen


def best_lesion(pool):
    return pool.lesions[pool.lesion_scores.argmax()]


def pixels(change):
    class Broken(PixelAugmentation):
        def draw(self, count, rng):
            return rng.random((count, 1))

        def apply(self, views, parameters):
            return change(views)

    return Broken


class FarAway(GeometricAugmentation):
    def draw(self, count, rng):
        return identities(count) + np.array([[0, 0, 50], [0, 0, 0], [0, 0, 0]])


class Idle(DatasetReader):
    def read(self, source):
        return None


class Empty(DatasetReader):
    general = True

    def read(self, source):
        return Dataset([]) if source.path.is_dir() else None


class BlindToItsOwn(DatasetReader):
    def read(self, source):
        return Dataset([]) if (source.path / "mine.txt").exists() else None

    def write_sample(self, folder):
        (folder / "mine.txt").touch()


def objective(loss, holds_encoder=True):
    class Learning(Learner):
        def __init__(self, setup):
            super().__init__(setup)
            self.encoder = setup.encoder if holds_encoder else nn.Identity()
            self.scale, self.calls = nn.Parameter(torch.ones(())), 0

        def loss(self, views, targets):
            self.calls += 1
            return loss(self, self.encoder(views[0]).mean())

    class Broken(Objective):
        def learner(self, setup):
            return Learning(setup)

    return Broken


class LateParameter(Loss):
    def __call__(self, first, second):
        vars(self).setdefault("scale", nn.Parameter(torch.ones(())))
        return (first - second).square().mean() * self.scale


class Guessing(TissueModel):
    def fit(self, patches, labels, photographs, job):
        return {}

    def restore(self, weights, runtime):
        pass

    def probabilities(self, patches, quick=False):
        return np.full((len(patches), 3), 1 / 3)

    def features(self, patches, classes=None):
        return patches.mean(axis=(1, 2))


@pytest.fixture(scope="module")
def drawn_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    return samples._drawn(folder, [0, 1, 2, 3, 4] * 3, samples.SMALL)


@pytest.fixture
def check(monkeypatch, drawn_once):
    def drawn(folder, grades, preprocessing):
        return [each[: len(grades)] for each in drawn_once]

    def check(plugin):
        monkeypatch.setattr(registry, "load", lambda kind, name: plugin)
        check_plugin(plugin.kind, "mine")

    monkeypatch.setattr(samples, "_drawn", drawn)
    return check


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        (evaluator(lambda data, _: data.grades * 1.0), "have seen the true grades"),
        (evaluator(in_sample), "have seen the true grades"),
        (evaluator(lambda data, _: data.grades * np.nan), "all NaN"),
        (detector([30, 30, 10, 10]), "inverted"),
        (detector([300, 300, 310, 310]), "must lie on the picture"),
        (detector([9, 9, 20, 20], lambda: np.random.default_rng().random()), "one job.seed"),
        (detector([9, 9, 20, 20], lambda: torch.rand(()).item()), "one job.seed"),
        (outliner(lambda maps: maps.transpose(1, 2, 0)), "for 2 classes, and are"),
        (outliner(lambda maps: maps[:1]), "for 2 classes, and are"),
        (outliner(lambda maps: maps - 5), "must be probabilities"),
        (outliner(lambda maps: maps * np.nan), "must be probabilities"),
        (outliner(torch.tensor), "NumPy array of float32"),
        (outliner(lambda maps: maps * np.random.default_rng().random()), "give one map"),
        (TunesOnLesions, "Only a frozen evaluator"),
        (sampler(lambda pool: [600, 600, 700, 700]), "off the picture"),
        (sampler(lambda pool: [-90, 0, 10, 100]), "off the picture"),
        (sampler(best_lesion), "set uses_lesions"),
        (pixels(torch.zeros_like), "blank"),
        (pixels(lambda views: views * 0 + torch.eye(views.shape[-1])), "nothing of their picture"),
        (FarAway, "miss their window"),
        (DatasetReader, "reads nothing"),
        (Idle, "reads nothing"),
        (Empty, "empty set"),
        (BlindToItsOwn, "its write_sample"),
        (objective(lambda me, mean: mean.detach() * me.scale), "encoder gets no gradient"),
        (objective(lambda me, mean: mean * me.calls), "does not resume"),
        (objective(lambda me, mean: mean, holds_encoder=False), "does not hold setup.encoder"),
        (LateParameter, "Make them in its __init__"),
        (Guessing, "tell dark spots from bright"),
    ],
    ids=lambda value: value if isinstance(value, str) else value.kind,
)
def test_a_broken_plugin_fails_with_what_is_wrong(check, plugin, message):
    with pytest.raises((AssertionError, LclError), match=message):
        check(plugin)


def test_a_sampler_may_read_the_lesions_scores(check):
    check(sampler(best_lesion, declares_lesions=True))


def test_a_detector_may_give_maps_alone(check):
    check(outliner(lambda maps: maps))
