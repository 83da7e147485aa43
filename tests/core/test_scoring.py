import pytest
from support import write

from lcl_core import LclError, score


def scored(tmp_path, truth, predicted, **options):
    files = [
        write(tmp_path / name, "image,grade,site\n" + text.replace(" ", "\n"))
        for name, text in (("truth.csv", truth), ("predicted.csv", predicted))
    ]
    return score(*files, **options)


def test_rows_are_joined_by_name_and_kappa_spans_the_whole_scale(tmp_path):
    result = scored(tmp_path, "a,0 b,0 c,1 d,1 e,4 f,4 g,", "x/F.jpg,1 e.png,4 d,4 c,1 b,1 a,0 g,2")
    assert (result["kappa"], result["n"]) == (pytest.approx(0.412, abs=5e-4), 6)
    assert result["left_out"]["ungradable"] == 1


@pytest.mark.parametrize(
    ("predicted", "reason"),
    [
        ("a,0 b,1", "not_predicted"),
        ("a,0 b,1 c,", "predicted_without_grade"),
        ("a,0 b,1 c,2 d,2", "not_in_truth"),
        ("a,0 b,1 x/c,2 y/c,3", "ambiguous"),
        ("a,0 b,1 c,2 c,3", "ambiguous"),
    ],
)
def test_a_partial_match_is_refused_unless_asked_for(tmp_path, predicted, reason):
    with pytest.raises(LclError, match=reason.replace("_", " ")):
        scored(tmp_path, "a,0 b,1 c,2", predicted)
    result = scored(tmp_path, "a,0 b,1 c,2", predicted, partial=True)
    assert (result["kappa"], result["left_out"][reason]) == (1, 1)


def test_undefined_kappa_says_so(tmp_path):
    result = scored(tmp_path, "a,2 b,2", "a,2 b,2")
    assert result["kappa"] is None
    assert "undefined" in result["note"]


def test_figures_by_a_column(tmp_path):
    result = scored(tmp_path, "a,0,x b,4,x c,0,y d,4,y", "a,0 b,4 c,4 d,0", by="site")
    assert {site: each["kappa"] for site, each in result["by"].items()} == {"x": 1, "y": -1}


def test_training_pictures_are_counted_and_the_others_scored_apart(tmp_path):
    truth = write(tmp_path / "t.csv", "image,grade\na,0\nb,4\nc,0\nd,4")
    rows = "image,grade,seen_in_training\na,0,True\nb,4,True\nc,4,False\nd,0,False"
    result = score(truth, write(tmp_path / "p.csv", rows))
    assert (result["seen_in_training"], result["kappa"], result["unseen"]["kappa"]) == (2, 0, -1)
