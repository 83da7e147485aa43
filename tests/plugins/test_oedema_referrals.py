import json
import shutil

import pytest
from support import ROOT, lifelike_fundus

import lcl_core
from lcl_core.data.grades import Grade
from lcl_core.data.scale import load_scale
from lcl_core.data.seen import Seen
from lcl_core.inference.deciding import decided
from lcl_core.inference.oedema_fitting import fit_oedema
from lcl_core.models.decision import Decision, Screening
from lcl_core.models.oedema import OedemaClasses


@pytest.mark.parametrize(
    ("status", "score", "risk", "expected"),
    [
        ("ok", 0, 1, (False, None, 1)),
        ("ok", 0, 2, (True, "oedema", 2)),
        ("ok", 3, 0, (True, "retinopathy", 0)),
        ("ok", 3, 2, (True, "retinopathy and oedema", 2)),
        ("ok", 0, None, (False, None, None)),
        ("ungradable", 0, 0, (None, None, None)),
        ("unfamiliar", 0, 2, (True, "oedema", 2)),
    ],
)
def test_either_reason_refers_and_a_withheld_eye_is_not_cleared(status, score, risk, expected):
    curve = Screening(slope=1, intercept=0, threshold=1.5, target_sensitivity=0.9)
    decision = Decision.fixed(load_scale()).model_copy(update={"screening": curve})
    scored = Grade("a", score=score, status=status, oedema_risk=risk, fingerprint="00" * 128)
    (row,) = decided([scored], decision, Seen.of())
    assert (row.refer, row.reason, row.oedema_risk) == expected


def test_a_grader_judges_oedema_by_the_thresholds_that_it_stores(tmp_path):
    healthy, diseased = paths = [tmp_path / "healthy.png", tmp_path / "diseased.png"]
    for path, lesions in zip(paths, (0, 40), strict=True):
        lifelike_fundus(4, lesions).save(path)
    model = shutil.copytree(ROOT / "plugins" / "builtin", tmp_path / "model")

    def grader_with(oedema):
        stored = json.loads((model / "model.json").read_text())
        stored["decision"]["oedema"] = oedema
        (model / "model.json").write_text(json.dumps(stored))
        return lcl_core.load_grader(model, any_camera=True)

    without = grader_with(None)
    (row,) = without.grade([diseased])
    assert (row.reason, row.oedema_risk, row.disc) == ("retinopathy", None, None)

    classes = OedemaClasses(exudate="hard_exudate", red=["haemorrhage", "microaneurysm"])
    fitted = fit_oedema(without.detector, classes, {healthy: 0, diseased: 2})
    first, second = grader_with(fitted.dump()).grade(paths)
    assert (first.oedema_risk, second.oedema_risk) == (0, 2)
    assert second.oedema_score == pytest.approx(0.5)
    assert second.reason == "retinopathy and oedema"
