"""Who set each key of a config."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from pydantic import PrivateAttr

from lcl_core.options import Options

#: `SAVED` is a run's config.yaml, and `COMMAND` is `--set` and its kin. An axis adds its name.
PRESET, SAVED, FILE, COMMAND, AXIS = "preset", "saved", "file", "command", "axis "


class Given(NamedTuple):
    origin: str
    value: Any


@dataclass(frozen=True)
class Origins:
    """Two configs with the same values are equal, wherever those came from."""

    #: By dotted key, all that is in force and came from no preset.
    given: dict[str, Given] = field(default_factory=dict, compare=False)
    #: Keys of the command line whose section a later one replaced.
    dropped: tuple[str, ...] = field(default=(), compare=False)

    def under(self, section: str) -> dict[str, Given]:
        return {key: each for key, each in self.given.items() if within(key, section)}


class Traced(Options):
    """A whole config, which knows who set each of its keys."""

    _origins: Origins = PrivateAttr(default_factory=Origins)

    @classmethod
    def of(cls, tree: dict[str, Any], origins: Origins, where: str) -> Self:
        config = cls.parse(tree, where)
        config._origins = origins
        return config

    @property
    def origins(self) -> Origins:
        return self._origins

    def was_set(self, key: str) -> bool:
        """Whether the user set this dotted key or one below it, and no preset or saved run."""
        return any(given.origin != SAVED for given in self._origins.under(key).values())


def within(key: str, section: str) -> bool:
    return f"{key}.".startswith(f"{section}.")
