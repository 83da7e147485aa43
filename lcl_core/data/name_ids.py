"""The patients' ids in a set of file names. The names around an unclear one settle its meaning."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from lcl_core.data.names import Name, is_titled, loose_spelling, without_dates, without_places

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value", bound=Hashable)

#: More variants of one id than a person has visits or shots.
_MOST_VARIANTS = 24
_LEAST_PATIENTS = 4


@dataclass(frozen=True, slots=True)
class NameId:
    #: Keeps every part that could tell two people apart.
    exact: str | None = None
    #: The parts that could be the id by themselves.
    possible: tuple[str, ...] = ()
    eye: str | None = None
    #: A number so short that, in a patient's folder, it counts the shots.
    short: bool = False
    #: The number follows the eye, as in `left_1`.
    trailing: bool = False


def collect(pairs: Iterable[tuple[Key | None, Value | None]]) -> dict[Key | None, set[Value]]:
    """The distinct values of each key. None is neither."""
    values: dict[Key | None, set[Value]] = defaultdict(set)
    for key, value in pairs:
        if key is not None and value is not None:
            values[key].add(value)
    return values


def name_ids(names: Sequence[Name], folder_eyes: Sequence[str | None]) -> list[NameId]:
    """A name surely holds an id only if it has an eye in it, or lies in an eye's folder."""
    letters_are_eyes = {name.eye for name in names if name.faint} >= {"left", "right"}
    numbers = collect((n.before, _first_word(n.after)) for n in names if n.has_eye_word)
    ids = []
    for name, folder_eye in zip(names, folder_eyes, strict=True):
        if not (name.has_eye_word or folder_eye):
            ids.append(NameId())
            continue
        found = _id(name, len(numbers.get(name.before, ())), alone=len(numbers) == 1)
        if name.faint and not (letters_are_eyes or re.search(r"[^a-zA-Z][lrLR]$", name.stem)):
            ids.append(NameId(possible=found.possible if name.before else ()))
        else:
            sides = {name.eye, folder_eye} - {None}
            eye = sides.pop() if len(sides) == 1 else None
            ids.append(replace(found, eye=eye, exact=found.exact and name.as_written(found.exact)))
    return _with_relatives(names, _with_parts(ids))


def _id(name: Name, variants: int, alone: bool) -> NameId:
    before, after = name.before, _first_word(name.after)
    own = without_places(without_dates(before))
    # Eight digits with nothing else may be an id that only looks like a date.
    if not own and not after and before.isdigit():
        own = before
    if not own:
        exact = "_".join(filter(None, [before, after or name.after]))
        if not after:
            # A day or a site alone is no id, but is not the bare `left` of a patient's folder.
            return NameId(exact, (name.after,)) if name.after else NameId(short=bool(before))
        if before.isdigit() and _is_short(after, 1):
            return NameId(exact, (before,))
        return NameId(exact, (after,), short=_is_short(after.lstrip("0"), 2), trailing=True)
    # What every name starts with is a study's name, if many different numbers follow the eye.
    if after and variants > (_MOST_VARIANTS if _has_digit(own) or not alone else 4):
        return NameId(f"{before}_{after}", (f"{before}_{after}",))
    if not _has_digit(own) and len(after) > 1 and _has_digit(after):
        return NameId(f"{before}_{after}", (f"{before}_{after}" if alone else own,))
    # After an id, a date is a visit's. Before one, the ids may start again each day.
    dated = without_dates(before) or before
    exact = dated if before.startswith(dated) else before
    return NameId(exact, tuple(dict.fromkeys([dated, own])), short=_is_short(own.lstrip("0"), 1))


def _with_parts(ids: list[NameId]) -> list[NameId]:
    """`310_2` is a patient and a visit, and `2_310` a site and a patient. Patients are the many."""
    parts = {each: _parted(each) for found in ids for each in found.possible}
    rests, uses = collect(parts.values()), Counter(f.possible[-1] for f in ids if f.possible)
    eyes = collect((parts[f.possible[-1]][1] or None, f.eye) for f in ids if f.possible)
    # In `1042_310_OD` the first number counts photographs, if it never recurs and the second does.
    counts_photos = (
        all(uses[whole] <= 1 == len(rests[first]) for whole, (first, rest) in parts.items() if rest)
        and _LEAST_PATIENTS <= len(eyes) >= uses.total() / _MOST_VARIANTS
        and 2 * sum(len(some) == 2 for some in eyes.values()) > len(eyes)
    )

    def part(whole: str) -> str:
        first, rest = parts[whole]
        if not rest:
            return whole
        if counts_photos:
            return rest
        few = len(rests[first]) <= _MOST_VARIANTS
        minor = len(rest) < len(first) or not rest.isdigit() or len(rests) >= len(rests[first])
        return first if few and minor else rest

    return [
        replace(found, possible=tuple(dict.fromkeys([*found.possible, part(found.possible[-1])])))
        if found.possible
        else found
        for found in ids
    ]


def _with_relatives(names: Sequence[Name], ids: list[NameId]) -> list[NameId]:
    """`7_montage` and `blurred_7_left` go with `7_left`, and `P7_1` with `P7_2`."""
    known = {loose_spelling(each) for found in ids for each in found.possible}
    firsts = [_first_word(name.before) for name in names]
    variants = collect(zip(firsts, (name.before for name in names), strict=True))

    def relative(name: Name, found: NameId, first: str) -> str | None:
        if found.possible:
            number = first.rpartition("_")[2]
            return number if "_" in first and loose_spelling(number) in known else None
        if not first or name.counted or name.has_eye_word or len(variants[first]) > _MOST_VARIANTS:
            return None
        titled = is_titled(first) and first != name.before
        return first if titled or (known and loose_spelling(first) in known) else None

    return [
        replace(found, possible=(more, *found.possible))
        if (more := relative(name, found, first))
        else found
        for name, found, first in zip(names, ids, firsts, strict=True)
    ]


def _parted(words: str) -> tuple[str, str]:
    """After the first word with a digit."""
    parts = re.fullmatch(r"(\D*\d[^_]*)_(.+)", words)
    return (parts[1], parts[2]) if parts else (words, "")


def _first_word(words: str) -> str:
    """Up to the end of the first number, if there is one."""
    return _parted(words)[0] if _has_digit(words) else ""


def _has_digit(words: str) -> bool:
    return any(map(str.isdigit, words))


def _is_short(words: str, digits: int) -> bool:
    return words.isdigit() and len(words) <= digits
