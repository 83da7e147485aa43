"""An ordered scale of grades, and how label files spell them."""

import re
import unicodedata
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import ConfigDict, Field, model_validator

from lcl_core.options import Options
from lcl_core.support.yaml_files import BUILT_IN, read_yaml

DEFAULT_SCALE = "icdr"

_NUMBER = re.compile(r"([+-]?\d{1,9})(?:[.,]0*)?")
_NUMBER_AND_NAME = re.compile(r"(\d{1,9})\W*?[\s_:(-]+([^\W\d_].*)")


def plain(text: str) -> str:
    """Without case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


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
            return {"names": given} | _default_ungradable()
        if not isinstance(given, str):
            return given
        if given.endswith((".yaml", ".yml")):
            return read_yaml(Path(given))
        if given.isidentifier() and (BUILT_IN / "scales" / f"{given}.yaml").is_file():
            return read_yaml(BUILT_IN / "scales" / f"{given}.yaml")
        if ends := re.fullmatch(r"(\d{1,3})-(\d{1,3})", given):
            numbers = range(int(ends[1]), int(ends[2]) + 1)
            return {"names": list(numbers), "first": numbers.start} | _default_ungradable()
        if "," not in given:
            raise ValueError(f"'{given}' is not a scale. Give a range (1-4) or names (no,yes).")
        return {"names": [name.strip() for name in given.split(",")]} | _default_ungradable()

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
        if number := _NUMBER.fullmatch(text):
            if int(number[1]) in self.grades:
                return int(number[1])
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


def load_scale(given: Any = None) -> Scale:
    return Scale.parse(DEFAULT_SCALE if given is None else given, "scale")


def _default_ungradable() -> dict[str, list[str]]:
    return {"ungradable": load_scale().ungradable}
