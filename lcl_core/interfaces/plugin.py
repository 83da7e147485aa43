"""What all plugins share."""

from abc import ABC
from typing import Any, ClassVar

from lcl_core import options as base
from lcl_core.data.seen import Seen


class Plugin(ABC):
    """Subclasses declare their settings as a nested `Options` class, and get them as `options`."""

    kind: ClassVar[str]
    Options: ClassVar[type[base.Options]] = base.Options
    #: Options under which the contract tests run quickly, and with no download.
    trial_options: ClassVar[dict[str, Any]] = {}

    def __init__(self, **options: Any) -> None:
        self.options = self.Options.parse(options, "")

    def inputs(self) -> Any:
        """JSON that changes with any file that it reads, unless a `Path` option names the file."""
        return None

    def upstream(self) -> Seen:
        """What trained any model that it builds on, unless a `Path` option names that model."""
        return Seen.of()
