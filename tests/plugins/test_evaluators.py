import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KernelCenterer, StandardScaler

from lcl_core.interfaces.evaluators import MEASURES_PER_CLASS, Labelled
from lcl_core.models.heads import apply_head
from lcl_core.training.runtime import Job
from lcl_plugins.evaluators.kernel import Kernel
from lcl_plugins.evaluators.knn import Knn
from lcl_plugins.evaluators.lesions import Lesions
from lcl_plugins.evaluators.linear import Linear
from lcl_plugins.evaluators.shared import folds


def labelled(count, width):
    rng, rows = np.random.default_rng(0), np.arange(count)
    grades = rng.integers(5, size=count)
    features = rng.normal(size=(count, width)) * rng.uniform(1, 3, width) + grades[:, None] / 2
    return Labelled([], grades, rows // 2, rows >= count * 3 // 4, features.astype(np.float32))


@pytest.mark.parametrize("shape", [(40, 100), (3000, 20)])
def test_linear_is_scikit_learns_ridge(shape):
    data, plugin = labelled(*shape), Linear(select="validation")
    fit, training = plugin.fit(data, None), ~data.is_validation
    model = make_pipeline(StandardScaler(), Ridge(fit.details["penalty"]))
    expected = model.fit(data.features[training], data.grades[training]).predict(data.features)
    assert apply_head(plugin.head(fit.head), data.features) == pytest.approx(expected, abs=1e-3)
    assert fit.held_out_scores[~training] == pytest.approx(expected[~training], abs=1e-3)
    assert np.isnan(fit.held_out_scores[training]).all()


@pytest.mark.parametrize("copies", [0, 10])
def test_kernel_is_scikit_learns_kernel_ridge(copies):
    data, plugin, queries = labelled(60, 30), Kernel(), labelled(20, 30).features + 0.3
    data.features[:copies] = data.features[-1]
    fit = plugin.fit(data, Job(None, None, 0))

    scaler, mean = StandardScaler().fit(data.features), data.grades.mean()
    known, asked = (
        rbf_kernel(scaler.transform(each), scaler.transform(data.features), gamma=0.5 / 60)
        for each in (data.features, queries)
    )
    model = make_pipeline(
        KernelCenterer(), KernelRidge(fit.details["penalty"], kernel="precomputed")
    )
    expected = model.fit(known, data.grades - mean).predict(asked) + mean
    assert apply_head(plugin.head(fit.head), queries) == pytest.approx(expected, abs=2e-3)


def test_kernel_keeps_a_bounded_number_of_centres_and_still_learns():
    data = labelled(400, 30)
    fit = Kernel(centres=50).fit(data, Job(None, None, 0))
    assert len(fit.head["centres"]) == 50
    assert np.corrcoef(fit.held_out_scores, data.grades)[0, 1] > 0.8


def test_knn_is_scikit_learns():
    data, plugin = labelled(60, 8), Knn(k=5)
    mean, queries = data.features.mean(axis=0), labelled(20, 8).features + 0.3
    model = KNeighborsRegressor(
        5, metric="cosine", weights=lambda distance: np.exp(-distance / 0.1)
    )
    expected = model.fit(data.features - mean, data.grades).predict(queries - mean)
    assert apply_head(plugin.head(plugin.fit(data, None).head), queries) == pytest.approx(
        expected, abs=1e-4
    )


def test_cross_validation_holds_out_whole_patients_once():
    data = labelled(46, 3)
    pairs, _ = folds(data, "cross-validation")
    assert sorted(np.concatenate([held for _, held in pairs])) == list(range(46))
    assert not any({*data.groups[fitted]} & {*data.groups[held]} for fitted, held in pairs)


@pytest.mark.parametrize(
    ("classes", "counts_alone"),
    [
        (["haemorrhage", "hard_exudate", "microaneurysm", "soft_exudate"], [1, 0, 1, 0]),
        (["MA", "HE", "EX", "SE"], [1, 1, 0, 0]),
        (["Microaneurysms", "Cotton-wool spots", "neovascularisation"], [1, 0, 1]),
        (["red_small_dots", "hemorrhages", "vitreous haemorrhage", "drusen"], [1, 1, 1, 0]),
        (["laser_scar", "exudate"], [1, 1]),
    ],
)
def test_only_bright_lesions_need_another_lesion_to_count(classes, counts_alone):
    rows, width = np.arange(20), len(classes) * MEASURES_PER_CLASS
    features = np.outer(rows % 5, np.ones(width)).astype(np.float32)
    data = Labelled([], rows % 5, rows, rows < 0, features, lesion_classes=classes)
    head = Lesions().head(Lesions().fit(data, None).head)
    one_class_each = np.eye(len(classes), dtype=np.float32).repeat(MEASURES_PER_CLASS, axis=1)
    rises = apply_head(head, one_class_each) > apply_head(head, one_class_each * 0)
    assert rises.tolist() == counts_alone
