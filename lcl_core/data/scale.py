"""An ordered scale of grades, and how label files spell them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Self

from pydantic import ConfigDict, Field, model_validator

from lcl_core.options import Options
from lcl_core.support.yaml_files import BUILT_IN, read_yaml

DEFAULT_SCALE = "icdr"

_NUMBER = re.compile(r"[+-]?\d{1,9}([.,]0*|([.,]\d*)?[eE]\+?0\d)?")
_NUMBER_AND_NAME = re.compile(r"(\d{1,9})\W*?[\s_:(-]+([^\W\d_].*)")
_TITLE_START = re.compile(r"(?i)^(dr[-_ ]?)?(grade|level|class|stage|label|diagnosis|dr|is)[-_ ]*")
_UNLABELLED = {"unlabeled", "unlabelled", "ungraded"}
#: Fewer grades than this can all be 0 or 1 by chance.
_ENOUGH_TO_TELL = 8
_YES_AND_NO = {
    "no": ["n", "false", "absent", "negative", "normal", "healthy", "no dr", "non referable"],
    "yes": ["y", "true", "present", "positive", "abnormal", "diseased", "dr", "referable"],
}


@lru_cache(maxsize=4096)
def plain(text: str) -> str:
    """Without case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


def whole_number(text: str) -> int | None:
    """Of `2`, `2.0`, `2,0` or NumPy's `2.000e+00`."""
    number = float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else 0.5
    return int(number) if number.is_integer() else None


class Scale(Options):
    """Given as a built-in's name, a range (`1-4`), names (`none,mild,worse`), a file or a map."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    names: list[str] = Field(min_length=2, max_length=101)
    #: The number of the lowest grade; the others follow in steps of one.
    first: int = 0
    referable_from: int | None = None
    aliases: dict[str, list[str]] = {}
    ungradable: list[str] = []

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, given: Any) -> Any:
        if isinstance(given, list):
            return _listed(given)
        if not isinstance(given, str):
            return given
        if given.endswith((".yaml", ".yml")):
            return read_yaml(Path(given))
        if given.isidentifier() and (BUILT_IN / "scales" / f"{given}.yaml").is_file():
            return read_yaml(BUILT_IN / "scales" / f"{given}.yaml")
        if ends := re.fullmatch(r"(\d{1,3})-(\d{1,3})", given):
            numbers = range(int(ends[1]), int(ends[2]) + 1)
            return _listed(list(numbers), numbers.start)
        if "," not in given:
            raise ValueError(f"'{given}' is not a scale. Give a range (1-4) or names (no,yes).")
        return _listed([name.strip() for name in given.split(",")])

    @model_validator(mode="after")
    def _check_consistent(self) -> Self:
        if len({plain(name) for name in self.names}) < len(self.names):
            raise ValueError("two grades have the same name.")
        if self.referable_from is not None and self.referable_from not in self.grades[1:]:
            raise ValueError("referable_from must be a grade above the lowest.")
        if unknown := set(self.aliases) - set(self.names):
            raise ValueError(f"aliases are given for {sorted(unknown)}, which are not in names.")
        return self

    @property
    def grades(self) -> range:
        return range(self.first, self.first + len(self.names))

    def name(self, grade: int) -> str:
        return self.names[grade - self.first]

    @cached_property
    def _by_name(self) -> dict[str, int | None]:
        spellings: dict[str, int | None] = {plain(word): None for word in ["", *self.ungradable]}
        for grade, name in zip(self.grades, self.names, strict=True):
            spellings |= {plain(word): grade for word in [name, *self.aliases.get(name, [])]}
        return spellings

    def read(self, text: str) -> int | None:
        """The grade that `text` spells, or None for blank and ungradable. Raises ValueError."""
        text = text.strip()
        if text in self.ungradable:
            return None
        if (number := whole_number(text)) is not None:
            if number in self.grades:
                return number
        elif plain(text) in self._by_name and not plain(text).isdigit():
            return self._by_name[plain(text)]
        elif (both := _NUMBER_AND_NAME.fullmatch(text)) and (
            self._by_name.get(plain(both[2])) == int(both[1])
        ):
            return int(both[1])
        raise ValueError(
            f"'{text:.40}' is not a grade on the scale {self.first}-{self.grades[-1]} "
            f"({', '.join(self.names)})"
        )

    def spells(self, text: str) -> bool:
        """Whether `text` is a grade or a word for ungradable."""
        try:
            self.read(text)
        except ValueError:
            return False
        return bool(plain(text))

    def read_titles(self, titles: Iterable[str]) -> dict[str, int | None]:
        """Those of the folders' or columns' names that stand for a grade, or for ungradable."""
        grades = {}
        for title in titles:
            with suppress(ValueError):
                grades[title] = self._read_title(title)
        return grades

    def _read_title(self, title: str) -> int | None:
        for text in (title, _TITLE_START.sub("", title)):
            if self.spells(text) and not re.fullmatch(r"0\d\d+", text):
                return self.read(text)
        if (word := plain(title)) in _UNLABELLED:
            return None
        # A number or a letter in front keeps folders in order: `1_No_DR`, `bmildDR`.
        for rest in (word.lstrip("0123456789"), word[1:]):
            stem = re.sub("(np)?dr$", "", rest)
            fits = {self._by_name[rest]} if rest in self._by_name and len(rest) > 1 else set()
            if not fits and len(stem) >= 3 and stem.isalpha():
                fits = {g for g in self.grades if plain(self.name(g)).startswith(stem)}
            if len(fits) == 1:
                grade = fits.pop()
                place = len(self.names) if grade is None else grade - self.first
                if word.removesuffix(rest) in ("", chr(ord("a") + place)) or word[0].isdigit():
                    return grade
        raise ValueError(title)

    def looks_like_yes_or_no(self, texts: Sequence[str], certain: bool = False) -> bool:
        """Whether `texts` are only 0 and 1, while this scale would not refer a 1."""
        if self.first != 0 or (self.referable_from or 0) <= 1:
            return False
        given = [text for text in texts if self._by_name.get(plain(text), 0) is not None]
        numbers = {whole_number(text) for text in {*given}}
        return 1 in numbers and numbers <= {0, 1} and (certain or len(given) >= _ENOUGH_TO_TELL)


def load_scale(given: Any = None) -> Scale:
    return Scale.parse(DEFAULT_SCALE if given is None else given, "scale")


def _listed(names: list[Any], first: int = 0) -> dict[str, Any]:
    """Of two grades, the upper one is referred."""
    scale = {"names": names, "first": first, "ungradable": load_scale().ungradable}
    if len(names) == 2:
        scale["referable_from"] = first + 1
    return scale | ({"aliases": _YES_AND_NO} if names == [*_YES_AND_NO] else {})
