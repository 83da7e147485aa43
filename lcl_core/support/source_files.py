"""Finds the source files that a class draws on, by reading their imports."""

import ast
import sys
import sysconfig
from collections.abc import Iterator
from functools import lru_cache
from importlib.util import find_spec, resolve_name
from pathlib import Path

_LIBRARIES = {Path(sysconfig.get_path(kind)).resolve() for kind in ("stdlib", "purelib", "platlib")}
_CORE = __name__.partition(".")[0]


def source_files(plugin: type) -> list[Path]:
    """Those of its own package and its bases', and of the modules that lie beside its source."""
    waiting = [each.__module__ for each in plugin.__mro__ if not _is_given(each.__module__)]
    own = {module.partition(".")[0] for module in waiting}
    beside = {home.parent for name in own if (home := _home(name))} - _LIBRARIES
    found: dict[str, Path] = {}
    while waiting:
        module = waiting.pop()
        top = module.partition(".")[0]
        if module in found or _is_given(module) or (home := _home(top)) is None:
            continue
        if (top in own or home.parent in beside) and (file := _file(module, home)):
            found[module] = file
            package = module if file.stem == "__init__" else module.rpartition(".")[0]
            waiting += [module.rpartition(".")[0] or top, *_imports(file.read_bytes(), package)]
    return [found[module] for module in sorted(found)]


def _is_given(module: str) -> bool:
    top = module.partition(".")[0]
    return top == _CORE or top in sys.stdlib_module_names


def _home(top: str) -> Path | None:
    """A top-level package's folder, or a module's file. Nothing is imported."""
    spec = getattr(sys.modules[top], "__spec__", None) if top in sys.modules else find_spec(top)
    place = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
    return Path(place).resolve() if place else None


def _file(module: str, home: Path) -> Path | None:
    place = home.joinpath(*module.split(".")[1:])
    files = (place / "__init__.py", place.with_suffix(".py"))
    return next((file for file in files if file.is_file()), None)


@lru_cache(maxsize=1024)
def _imports(source: bytes, package: str) -> list[str]:
    """Lazy ones too. A name that is imported from a package may be a module itself."""

    def names(node: ast.AST) -> Iterator[str]:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            yield from (origin, *(f"{origin}.{alias.name}" for alias in node.names))

    return [name for node in ast.walk(ast.parse(source)) for name in names(node)]
