from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import fake_item, save_photos, write

from lcl_core import LclError
from lcl_core.config.loading import load_config
from lcl_core.interfaces.datasets import Source
from lcl_core.pipeline.labels import choose_labels
from lcl_core.sources.recognition import read_dataset

ITEMS = [fake_item(number, grade=(0, 0, 0, 1, 2)[number % 5]) for number in range(95)]


def budget(count, draw=0):
    config = load_config("few-labels", {"sweep": None, "data.label_count": count})
    config = config.model_copy(update={"data": config.data.model_copy(update={"label_draw": draw})})
    return choose_labels(config, SimpleNamespace(graded=lambda *splits: ITEMS))


@given(st.integers(2, 94), st.integers(0, 99))
def test_a_label_count_is_exact_and_lies_within_the_next(count, draw):
    assert len(budget(count, draw)) == count
    assert set(budget(count, draw)) < set(budget(count + 1, draw))


def test_a_label_count_keeps_the_mix_of_grades_and_cannot_pass_the_labels():
    assert sorted(item.photo.grade for item in budget(20)) == [0] * 12 + [1] * 4 + [2] * 4
    with pytest.raises(LclError, match="is 96, and only 95"):
        budget(96)


def test_odirs_odd_patients_are_its_test_set(tmp_path):
    save_photos(tmp_path, ["4_left.jpg", "7_left.jpg"])
    header = "ID,Left-Fundus,Right-Fundus,Left-Diagnostic Keywords,Right-Diagnostic Keywords"
    rows = "".join(f"\n{n},{n}_left.jpg,{n}_right.jpg,normal fundus,cataract" for n in (4, 7))
    write(tmp_path / "full_df.csv", header + rows)
    assert [photo.split for photo in read_dataset(Source(tmp_path))[1].photos] == ["train", "test"]
