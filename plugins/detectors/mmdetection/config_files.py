"""Reads MMDetection's config files. They are Python, so they are parsed and never run."""

import ast
import operator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from lcl_core.errors import LclError
from lcl_core.files import read_text
from lcl_core.toolkit.basics import read_yaml

_PACKAGED = "mmdet::"
_ARITHMETIC = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
}
_MOST_STEPS = 100_000


def read_model_config(name: str) -> dict[str, Any]:
    """The `model` of a config file. `mmdet::` starts the name of one that MMDetection ships."""
    model = _read(_locate(name, Path()), ()).get("model")
    if not isinstance(model, dict):
        raise LclError(f"{name}: has no 'model'.")
    return model


def _locate(name: str, beside: Path) -> Path:
    if not name.startswith(_PACKAGED):
        return beside / name
    package = find_spec("mmdet")
    assert package is not None and package.origin is not None
    return Path(package.origin).parent / ".mim" / "configs" / name.removeprefix(_PACKAGED)


def _read(path: Path, chain: tuple[Path, ...]) -> dict[str, Any]:
    if path.resolve() in chain:
        raise LclError(f"{path}: is its own _base_.")
    own = _Assignments(path).wanted() if path.suffix == ".py" else read_yaml(path)
    if not isinstance(own, dict):
        raise LclError(f"{path}: is not an MMDetection config.")
    bases = own.get("_base_", [])
    result: dict[str, Any] = {}
    for base in [bases] if isinstance(bases, str) else bases:
        result = inherit(result, _read(_locate(base, path.parent), (*chain, path.resolve())))
    return inherit(result, own)


def inherit(base: Any, changes: Any) -> Any:
    """MMDetection's rule: maps merge unless the new one has `_delete_`."""
    if not isinstance(changes, dict):
        return changes
    kept = base if isinstance(base, dict) and not changes.get("_delete_") else {}
    return kept | {k: inherit(kept.get(k), v) for k, v in changes.items() if k != "_delete_"}


class _Assignments:
    """Evaluates only what `model` and `_base_` need: literals, `dict()`, names and arithmetic."""

    def __init__(self, path: Path) -> None:
        self._path, self._steps = path, 0
        self._names: dict[str, ast.expr] = {}
        try:
            statements = ast.parse(read_text(path, megabytes=1)).body
        except (SyntaxError, ValueError, RecursionError) as error:
            raise LclError(f"{path}: not valid Python ({error}).") from error
        for statement in statements:
            match statement:
                case ast.Assign([ast.Name(name)], value) if name not in self._names:
                    self._names[name] = value
                case ast.Expr(ast.Constant()):
                    pass
                case _ if self._touches_model(statement):
                    raise self._refusal(statement)

    def _touches_model(self, statement: ast.stmt) -> bool:
        """Other statements, such as edits of the data pipeline, are of no concern here."""
        names = {"model"}
        for _ in self._names:
            names |= {
                n for name in names & self._names.keys() for n in _names_in(self._names[name])
            }
        return bool((names - {"dict"}) & _names_in(statement))

    def wanted(self) -> dict[str, Any]:
        try:
            return {n: self._value(self._names[n]) for n in ("_base_", "model") if n in self._names}
        except (TypeError, ArithmeticError, RecursionError) as error:
            raise LclError(f"{self._path}: cannot be evaluated ({error}).") from error

    def _value(self, node: ast.expr | None) -> Any:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise LclError(f"{self._path}: has more than the limit of {_MOST_STEPS:,} values.")
        match node:
            case ast.Constant(value) if isinstance(value, str | int | float | None):
                return value
            case ast.Name(name) if name in self._names:
                return self._value(self._names[name])
            case ast.List(elements) | ast.Tuple(elements):
                return [self._value(each) for each in elements]
            case ast.Dict(keys, values) if None not in keys:
                return {self._value(k): self._value(v) for k, v in zip(keys, values, strict=True)}
            case ast.Call(ast.Name("dict"), [], keywords) if all(k.arg for k in keywords):
                return {keyword.arg: self._value(keyword.value) for keyword in keywords}
            case ast.UnaryOp(ast.USub(), operand):
                return -self._value(operand)
            case ast.BinOp(left, operation, right) if type(operation) in _ARITHMETIC:
                operands = self._value(left), self._value(right)
                if all(isinstance(each, int | float) for each in operands):
                    return _ARITHMETIC[type(operation)](*operands)
        raise self._refusal(node)

    def _refusal(self, node: ast.AST | None) -> LclError:
        return LclError(
            f"{self._path}, line {getattr(node, 'lineno', '?')}: LCL does not run config files, "
            "and this line is code. Write the values out, or use mmengine's Config.dump."
        )


def _names_in(node: ast.AST) -> set[str]:
    named = (getattr(each, "id", None) or getattr(each, "attr", None) for each in ast.walk(node))
    return {name for name in named if name}
