"""Reads YAML that cannot run code, expand without bound, or hide one key behind another."""

from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

from lcl_core.errors import LclError
from lcl_core.files import read_text

BUILT_IN = Path(str(files("lcl_configs")))

_MOST_VALUES = 100_000


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(None, None, f"'{key.value}' twice", key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_document(self, node: yaml.Node) -> Any:
        # Counted with aliases followed, since a few lines of them can stand for billions.
        waiting, count = [node], 0
        while waiting:
            each = waiting.pop()
            if isinstance(each, yaml.MappingNode):
                waiting += [value for _, value in each.value]
            elif isinstance(each, yaml.SequenceNode):
                waiting += each.value
            if (count := count + 1) + len(waiting) > _MOST_VALUES:
                raise yaml.YAMLError(f"more than the limit of {_MOST_VALUES:,} values")
        return super().construct_document(node)


def parse_yaml(text: str, where: object) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise LclError(f"{where}{line}: not valid YAML: {error.problem}.") from error
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise LclError(f"{where}: not valid YAML: {error}.") from error


def read_yaml(path: Path) -> Any:
    return parse_yaml(read_text(path, megabytes=1), path)
