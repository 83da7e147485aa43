"""`lcl plugins new`."""

import re
from pathlib import Path

from jinja2 import Environment, PackageLoader

from lcl_core import registry
from lcl_core.errors import LclError, suggest
from lcl_core.files import write_text

#: How a config chooses a plugin of each kind.
_SELECTION = {
    "detectors": "lcl run CONFIG --set detector={name}",
    "samplers": "lcl run CONFIG --set pretrain.sampler={name}",
    "augmentations": "lcl run CONFIG --set pretrain.augmentations.{name}=true",
    "losses": "lcl run CONFIG --set pretrain.loss={name}",
    "evaluators": "lcl run CONFIG --set evaluator={name}",
    "datasets": "lcl run CONFIG --set data.reader={name}",
    "tissue_models": "lcl tissue fit DATA --set model={name}",
}


def scaffold(kind: str, name: str, out: Path | None = None) -> Path:
    """Writes a package with one working plugin. `kind` may be singular: `loss`, `tissue-model`."""
    wanted = kind.replace("-", "_")
    kind = next((k for k in registry.KINDS if k in (wanted, f"{wanted}s", f"{wanted}es")), "")
    if not kind:
        raise LclError(f"'{wanted}' is not a kind of plugin. {suggest(wanted, registry.KINDS)}")
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name):
        raise LclError(f"'{name}': use lower-case letters, digits and hyphens, such as my-loss.")
    module = "lcl_" + name.replace("-", "_")
    taken = ("lcl_core", "lcl_cli", "lcl_plugins", "lcl_configs", "lcl_retina")
    if module in taken or any(each.name == name for each in registry.listings(kind)):
        raise LclError(f"The name '{name}' is taken. Choose another.")
    folder = out or Path(f"lcl-{name}")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise LclError(f"{folder}: exists. Give a new folder with --out.")
    title = name.title().replace("-", "").replace("_", "") + "Plugin"
    values = {"kind": kind, "name": name, "module": module, "title": title}
    values["selection"] = _SELECTION[kind].format(name=name)
    templates = Environment(loader=PackageLoader("lcl_core.authoring"), keep_trailing_newline=True)
    for target, template in {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        f"{module}/__init__.py": f"{kind}.py",
        f"tests/test_{module}.py": "test.py",
    }.items():
        write_text(folder / target, templates.get_template(f"{template}.jinja").render(values))
    return folder
