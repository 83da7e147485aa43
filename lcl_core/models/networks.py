"""Builds timm's networks by name. Importing timm takes seconds, which only they need."""

from typing import Any

from lcl_core.errors import LclError, suggest

_TRANSFORMERS = ("vit_", "deit", "eva")


def is_architecture(name: str) -> bool:
    import timm

    return timm.is_model(name)


def usual_inputs(name: str) -> Any:
    """timm's record of what these weights were trained on, if it has one."""
    import timm

    return timm.get_pretrained_cfg(name)


def check_architecture(name: str) -> None:
    import timm

    base, _, tag = name.partition(".")
    if not name.replace(".", "").replace("-", "_").isidentifier() or not timm.is_model(base):
        raise LclError(f"'{name}' is not a timm model. {suggest(name, timm.list_models())}"[:300])
    if tag and name not in (known := timm.list_pretrained(f"{base}.*")):
        raise LclError(f"timm has no weights called '{name}'. {suggest(name, known)}")


def create_network(name: str, pretrained: bool) -> Any:
    import timm

    check_architecture(name)
    any_size = {"dynamic_img_size": True, "dynamic_img_pad": True}
    options: dict[str, Any] = any_size if name.startswith(_TRANSFORMERS) else {}
    try:
        return timm.create_model(name, pretrained=pretrained, num_classes=0, **options)
    except Exception as error:  # timm and the hub's client fail with errors of many types.
        if not pretrained:
            raise LclError(f"{name} cannot be built as an encoder ({error!r:.150}).") from error
        raise LclError(
            f"The pretrained weights of {name} could not be fetched from huggingface.co "
            f"({type(error).__name__}). Connect once, or give a file (encoder.weights)."
        ) from error
