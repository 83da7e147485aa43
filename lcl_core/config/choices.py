"""How a config names a plugin and gives its options."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, ConfigDict, model_validator

from lcl_core import registry
from lcl_core.config.merging import Listed, merged
from lcl_core.errors import LclError
from lcl_core.options import Options


class Choice(Options):
    """A name alone, or a map of `name` and options. Validation fills in the plugin's defaults."""

    model_config = ConfigDict(extra="allow")
    kind: ClassVar[str]
    name: str

    @model_validator(mode="before")
    @classmethod
    def _validate_with_plugin(cls, given: Any) -> Any:
        if isinstance(given, str):
            given = {"name": given}
        if not isinstance(given, dict) or not isinstance(given.get("name"), str):
            return given
        options = {key: value for key, value in given.items() if key != "name"}
        try:
            valid = registry.load(cls.kind, given["name"]).Options.parse(options, "")
        except LclError as error:
            raise ValueError(str(error)) from error
        return {"name": given["name"]} | valid.dump()

    @classmethod
    def of(cls, name: str, **options: Any) -> Self:
        return cls.parse({"name": name} | options, "")

    def create(self) -> Any:
        return registry.load(self.kind, self.name)(**(self.model_extra or {}))


class DetectorChoice(Choice):
    kind = "detectors"


class SamplerChoice(Choice):
    kind = "samplers"


class AugmentationChoice(Choice):
    kind = "augmentations"


class LossChoice(Choice):
    kind = "losses"


class EvaluatorChoice(Choice):
    kind = "evaluators"


class TissueModelChoice(Choice):
    kind = "tissue_models"


def _listed(given: Any) -> Any:
    """A map from names to options, where `false` drops one, is a list in the map's order."""
    if not isinstance(given, dict):
        return given
    for name, options in given.items():
        if not isinstance(options, dict | bool):
            raise ValueError(f"{name}: give a map of options, true, or false to drop it.")
        try:
            registry.listing(AugmentationChoice.kind, str(name))
        except LclError as error:
            raise ValueError(str(error)) from error
    return [
        {"name": name} | (options if isinstance(options, dict) else {})
        for name, options in given.items()
        if options is not False
    ]


Augmentations = Annotated[list[AugmentationChoice], BeforeValidator(_listed)]


def editing(default: dict[str, Any]) -> BeforeValidator:
    """For augmentations that have a default: a map edits it, as it would an inherited one."""
    return BeforeValidator(
        lambda given: given if isinstance(given, Listed) else merged(default, given)
    )
