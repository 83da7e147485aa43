"""The base of every typed group of settings."""

from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    ValidationError,
    model_validator,
)

from lcl_core.errors import LclError, suggest


def _ordered(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] > ends[1]:
        raise ValueError("give the lower end first.")
    return ends


Probability = Annotated[float, Field(ge=0, le=1)]
Share = Annotated[float, Field(gt=0, lt=1)]
PositiveRange = Annotated[tuple[PositiveFloat, PositiveFloat], AfterValidator(_ordered)]


class Options(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, validate_default=True, allow_inf_nan=False, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict) and cls.model_config.get("extra") == "forbid":
            for key in given:
                if key not in cls.model_fields:
                    raise ValueError(f"unknown key '{key}'. {suggest(str(key), cls.model_fields)}")
        return given

    @classmethod
    def parse(cls, given: Any, where: str) -> Self:
        """Validates `given`. Errors start with `where`, a file or a key."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise LclError("\n".join(_explain(each, where) for each in error.errors())) from error

    def dump(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def without_effect(self) -> dict[str, str]:
        """The keys that the others leave idle, each with why. A user who sets one is refused."""
        return {}


def _explain(error: Any, where: str) -> str:
    key = ".".join(str(part) for part in error["loc"])
    message = error["msg"].removeprefix("Value error, ")
    if error["type"] not in ("value_error", "missing"):
        message += f", not {error['input']!r:.60}."
    return ": ".join(part for part in (where, key, message) if part)
