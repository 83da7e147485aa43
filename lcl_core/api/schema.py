"""The JSON Schema of configs, with the options of the plugins that are installed."""

from typing import Any

from pydantic.json_schema import models_json_schema

from lcl_core import registry
from lcl_core.config.choices import Choice
from lcl_core.config.schema import Config
from lcl_core.sweeps.section import Sweep


def json_schema() -> dict[str, Any]:
    """Nothing is required, because any key may come from the config that this one extends."""
    choices = {c.__name__: c.kind for c in Choice.__subclasses__() if c.kind != "tissue_models"}
    plugins = {kind: dict(registry.working(kind)) for kind in choices.values()}
    models: list[Any] = [
        Config,
        Sweep,
        *(p.Options for each in plugins.values() for p in each.values()),
    ]
    references, schema = models_json_schema([(model, "validation") for model in models])
    definitions: dict[str, Any] = schema["$defs"]
    for definition in definitions.values():
        definition.pop("required", None)

    def options(plugin: Any) -> dict[str, Any]:
        name = references[plugin.Options, "validation"]["$ref"].rpartition("/")[2]
        return dict(definitions[name]["properties"])

    def closed(properties: dict[str, Any]) -> dict[str, Any]:
        return {"type": "object", "properties": properties, "additionalProperties": False}

    for title, kind in choices.items():
        maps = [closed({"name": {"const": n}} | options(p)) for n, p in plugins[kind].items()]
        definitions[title] = {"anyOf": [{"enum": list(plugins[kind])}, *maps]}
    by_name = {
        n: {"anyOf": [{"type": "boolean"}, closed(options(p))]}
        for n, p in plugins["augmentations"].items()
    }
    for definition in definitions.values():
        if "augmentations" in (properties := definition.get("properties", {})):
            listed = {"type": "array", "items": {"$ref": "#/$defs/AugmentationChoice"}}
            properties["augmentations"].clear()
            properties["augmentations"]["anyOf"] = [listed, closed(by_name)]
    for title, short in (
        ("Scale", ["string", "array"]),
        ("Data", "string"),
        ("DataSource", "string"),
    ):
        definitions[title] = {"anyOf": [{"type": short}, definitions[title]]}
    root = definitions.pop("Config")
    root["properties"] |= {"extends": {"type": "string"}, "sweep": {"$ref": "#/$defs/Sweep"}}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **root, "$defs": definitions}
