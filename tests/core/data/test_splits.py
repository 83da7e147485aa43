from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from support import fake_item

from lcl_core.data.groups import person_groups, picture_groups, same
from lcl_core.data.seen import Seen
from lcl_core.data.splits import carve, given_splits, label_subset

people = st.lists(st.tuples(st.integers(0, 4), st.integers(1, 3)), min_size=10, max_size=60)


def cohort(patients):
    rows = [(grade, str(p)) for p, (grade, photos) in enumerate(patients) for _ in range(photos)]
    return [fake_item(number, *row) for number, row in enumerate(rows)]


def carved(items, stretch, seed):
    groups, everything = same(item.patient for item in items), np.ones(len(items), bool)
    taken = carve(items, groups, given_splits(items), everything, stretch, seed)
    return {item for item, is_taken in zip(items, taken, strict=True) if is_taken}


@given(people, st.integers(0, 99))
def test_folds_share_out_whole_patients_whatever_the_order(patients, seed):
    items = cohort(patients)
    folds = [carved(items, (n / 4, (n + 1) / 4), seed) for n in range(4)]
    assert sum(map(len, folds)) == len(set().union(*folds)) == len(items)
    assert sum(len({item.patient for item in fold}) for fold in folds) == len(patients)
    assert all(abs(len(fold) - len(items) / 4) <= 3 for fold in folds)
    assert carved(items[::-1], (0, 0.25), seed) == folds[0]


def test_a_split_has_each_grade_in_proportion_and_follows_the_seed():
    items = cohort([(grade, 1) for grade, n in enumerate((100, 10, 50, 20, 20)) for _ in range(n)])
    taken = carved(items, (0, 0.2), seed=0)
    assert Counter(item.photo.grade for item in taken) == {0: 20, 1: 2, 2: 10, 3: 4, 4: 4}
    assert taken != carved(items, (0, 0.2), seed=1)


@given(people, st.floats(0.01, 1), st.floats(0.01, 1), st.integers(0, 99))
def test_label_fractions_are_nested(patients, first, second, seed):
    items, (small, large) = cohort(patients), sorted([first, second])
    assert set(label_subset(items, small, seed)) <= set(label_subset(items, large, seed))
    assert abs(len(label_subset(items, small, seed)) - small * len(items)) <= 0.5 + 1e-9


@given(st.lists(st.tuples(st.integers(0, 15), st.integers(0, 15)), min_size=1, max_size=25))
def test_people_are_the_connected_components_of_pictures_and_patients(pairs):
    items = [fake_item(picture, patient=str(patient)) for picture, patient in pairs]
    links = np.array([[a[0] == b[0] or a[1] == b[1] for b in pairs] for a in pairs])
    expected = connected_components(coo_array(links))[1]
    assert same(expected.tolist()).tolist() == person_groups(items, picture_groups(items)).tolist()


def test_a_model_remembers_pictures_and_patients():
    seen = Seen.of([fake_item(1, patient="a")]) | Seen.of([fake_item(2)])
    asked = [
        fake_item(2, patient="z"),
        fake_item(3, patient="a"),
        fake_item(4, patient="b"),
        fake_item(5),
    ]
    assert seen.covers(asked).tolist() == [True, True, False, False]
