"""`lcl plugins list`."""

import inspect
from typing import Any

from pydantic_core import to_jsonable_python

from lcl_core import registry
from lcl_core.errors import LclError


def catalogue() -> dict[str, dict[str, dict[str, Any]]]:
    """For each kind, each plugin's package, summary, default options and error, by its name."""
    return {
        kind: {listing.name: _describe(kind, listing) for listing in registry.listings(kind)}
        for kind in registry.KINDS
    }


def _describe(kind: str, listing: registry.Listing) -> dict[str, Any]:
    entry = {"package": f"{listing.package} {listing.version}", "summary": "", "options": {}}
    try:
        plugin = registry.load(kind, listing.name)
    except LclError as error:
        return entry | {"error": str(error)}
    defaults = {
        name: "(required)" if field.is_required() else field.get_default(call_default_factory=True)
        for name, field in plugin.Options.model_fields.items()
    }
    summary = (inspect.getdoc(plugin) or "").partition("\n")[0]
    options = to_jsonable_python(defaults, fallback=str)
    return entry | {"summary": summary, "options": options, "error": None}
