"""Finds duplicates and leaks among usable photographs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from lcl_core.data.groups import Groups, members, patient_groups, person_groups, same
from lcl_core.data.identity import DICOM, FOLDER, NAME, TABLE
from lcl_core.data.items import PreparedPhoto
from lcl_core.data.records import SPLITS, Problem, Split, counted
from lcl_core.data.splits import TEST, TRAIN, VAL, given_splits, highest_in_group
from lcl_core.imaging.fingerprint import MOST_DIFFERENT, least_distances, pack

_GROUPS_LISTED = 3
_EVIDENCE = {TABLE: "a table", DICOM: "DICOM headers", NAME: "file names", FOLDER: "folders"}


def find_repeats(items: Sequence[PreparedPhoto], pictures: Groups) -> Iterator[Problem]:
    """A problem for each group. `pictures` is from `picture_groups`."""
    for group in _several(items, same([item.facts.digest for item in items])):
        yield _problem("duplicate", "Identical files", group)
    for group in _several(items, pictures):
        if _only_share_a_lens(group):
            continue
        if len({item.facts.digest for item in group}) > 1:
            yield _problem("near_duplicate", "One picture in different files", group)
        if len({item.photo.grade for item in group} - {None}) > 1:
            yield _problem("conflicting_grades", "One picture with different grades", group)
        if len(_splits(group)) > 1:
            yield _problem("duplicate_across_splits", "One picture in different splits", group)
    for group in _several(items, patient_groups(items)):
        if len(_splits(group)) > 1:
            yield _problem("patient_across_splits", "One patient in different splits", group)


def find_unclear_eyes(items: Sequence[PreparedPhoto]) -> list[Problem]:
    files = [i.photo.path for i in items if i.photo.identity and i.photo.identity.eyes_disagree]
    what = "photographs are the left eye by their name, table or header, and the right by another"
    return counted("conflicting_eyes", what, files)


def count_kept_out(
    graded: Sequence[PreparedPhoto], marked: Sequence[PreparedPhoto], pictures: Groups
) -> dict[str, int]:
    """How many photographs a run would not use, as copies or patients of a held-out split.

    `marked` are those that could train a detector. `pictures` covers both, graded first.
    """
    everything, count = [*graded, *marked], len(graded)
    splits = given_splits(everything)
    highest = highest_in_group(splits, person_groups(everything, pictures))
    own = highest_in_group(splits[:count], person_groups(graded, pictures[:count]))
    leaks = splits[:count][splits[:count] < own]
    counts = {SPLITS[split]: int((leaks == split).sum()) for split in (TRAIN, VAL)}
    return counts | {"marked": int(((splits < TEST) & (highest == TEST))[count:].sum())}


def find_shared(
    graded: Sequence[PreparedPhoto], marked: Sequence[PreparedPhoto], pictures: Groups
) -> Iterator[Problem]:
    """Marked photographs that are graded ones too. `pictures` covers both, graded first."""
    for group in members(pictures):
        for mark in (marked[i - len(graded)] for i in group if i >= len(graded)):
            copies = [graded[i] for i in group if i < len(graded)]
            if copies := [item for item in copies if not _same_role(item, mark)]:
                where = "test" if "test" in _splits(copies) else "train"
                role = mark.photo.split or "train"
                yield _problem(
                    f"marked_{role}_in_graded_{where}",
                    f"A marked {role} photograph is also a graded {where} photograph",
                    [mark, *copies],
                )


def count_grades(items: Iterable[PreparedPhoto]) -> dict[str, int]:
    counts = Counter(item.photo.grade for item in items if item.photo.grade is not None)
    return {str(grade): counts[grade] for grade in sorted(counts)}


def count_patients(items: Sequence[PreparedPhoto]) -> dict[str, Any]:
    """How many patients splits keep apart, and how many photographs each kind of evidence names.

    It holds no id and no path.
    """
    sources = [item.patient_source for item in items]
    known = [place for place, source in enumerate(sources) if source]
    counts = Counter(sources)
    return {
        "patients": len(set(patient_groups(items)[known].tolist())),
        "found_by": {source: counts[source] for source in _EVIDENCE if counts[source]},
        "unknown": counts[None],
    }


def describe_patients(counts: Mapping[str, Any]) -> str:
    """`count_patients` as a sentence."""
    risk = "so one person's photographs may be in different splits"
    if not counts["patients"]:
        return f"Patients are unknown, {risk}."
    ways = ", ".join(f"{_EVIDENCE[by]} ({n:,} photographs)" for by, n in counts["found_by"].items())
    rest = f" Patients are unknown for {counts['unknown']:,} photographs, {risk}."
    return f"{counts['patients']:,} patients, found by {ways}." + rest * bool(counts["unknown"])


def summarise(problems: Iterable[Problem]) -> list[str]:
    """Lines for a person to read: the first few problems of each kind, and how many more."""
    by_kind = defaultdict(list)
    for problem in problems:
        by_kind[problem.kind].append(problem)
    lines = []
    for kind, group in by_kind.items():
        lines += [str(problem) for problem in group[:_GROUPS_LISTED]]
        if len(group) > _GROUPS_LISTED:
            lines.append(f"  ... {len(group):,} of the kind '{kind}' in all")
    return lines


def _same_role(first: PreparedPhoto, second: PreparedPhoto) -> bool:
    """One file, on one side of the test set."""
    tested = {each.photo.split == "test" for each in (first, second)}
    return first.photo.path == second.photo.path and len(tested) == 1


def _several(items: Sequence[PreparedPhoto], groups: Groups) -> Iterator[list[PreparedPhoto]]:
    return ([items[i] for i in group] for group in members(groups) if len(group) > 1)


def _only_share_a_lens(group: Sequence[PreparedPhoto]) -> bool:
    """A smear on the lens makes a patient's two eyes somewhat alike, but far less than copies."""
    first, second, *others = group
    if others or first.patient != second.patient or {first.eye, second.eye} != {"left", "right"}:
        return False
    packed = pack([item.facts.fingerprint for item in group])
    return bool(least_distances(*packed) > MOST_DIFFERENT // 2)


def _splits(group: Sequence[PreparedPhoto]) -> set[Split]:
    return {item.photo.split or "train" for item in group}


def _problem(kind: str, message: str, group: Sequence[PreparedPhoto]) -> Problem:
    return Problem(kind, message, list(dict.fromkeys(str(item.photo.path) for item in group)))
