"""Walks a stage's typed input: for its cache key, and for the photographs and models in it."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from lcl_core import registry
from lcl_core.config.choices import Choice
from lcl_core.config.named_models import models_named
from lcl_core.data.items import PreparedPhoto, contents
from lcl_core.files import digest, file_digest, signature


@runtime_checkable
class Keyed(Protocol):
    """A value that says itself what stands for it. The walk does not look inside."""

    @property
    def cache_key(self) -> str: ...


@dataclass(frozen=True)
class Files:
    """Too many to read twice, so they go by their paths, sizes and times."""

    paths: Sequence[Path]

    @property
    def cache_key(self) -> str:
        return signature(self.paths)


@dataclass(frozen=True)
class Pictures:
    """Photographs of which a stage reads only the pixels, and learns nothing."""

    items: Sequence[PreparedPhoto]

    @property
    def cache_key(self) -> str:
        return digest([_picture(item) for item in self.items])


class Originals(Pictures):
    """The same, for a stage that takes each at a size of its own, whatever size is stored."""

    @property
    def cache_key(self) -> str:
        return contents(self.items)


def describe(value: Any) -> Any:
    """JSON that changes with anything in `value`: settings, plugins' code, files' contents."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, PreparedPhoto):
        photo = value.photo
        person = [value.patient, value.eye, sorted(value.patient_keys)]
        return digest([_picture(value), photo.grade, photo.split, person])
    if isinstance(value, np.ndarray):
        return digest([value.shape, hashlib.sha256(value.tobytes()).hexdigest()])
    if isinstance(value, Keyed):
        return value.cache_key
    if isinstance(value, Path):
        if value.is_file():
            return file_digest(value)
        return digest([each.identity for each in models_named(value)] or str(value.absolute()))
    if isinstance(value, Choice):
        plugin = value.create()
        source = {"plugin": registry.revision(value.kind, value.name), "files": plugin.inputs()}
        return {"name": value.name} | describe(plugin.options) | source
    if (members := _members(value)) is not None:
        return {name: describe(each) for name, each in members.items()}
    if isinstance(value, list | tuple):
        described = [describe(each) for each in value]
        # Data is hashed, and settings stay readable.
        is_data = any(is_dataclass(each) or isinstance(each, list) for each in value)
        return digest(described) if is_data else described
    return sorted(value) if isinstance(value, set | frozenset) else to_jsonable_python(value)


def parts(value: Any) -> Iterator[Any]:
    """Every photograph, path, plugin choice and `Keyed` value within `value`."""
    if value is None or isinstance(value, str | int | float):
        return
    if isinstance(value, PreparedPhoto | Path | Keyed):
        yield value
    elif isinstance(value, Choice):
        yield value
        yield from parts(value.create().options)
    elif (members := _members(value)) is not None:
        yield from parts(list(members.values()))
    elif isinstance(value, list | tuple):
        for each in value:
            yield from parts(each)


def paths_in(value: Any) -> set[Path]:
    return {each for each in parts(value) if isinstance(each, Path)}


def _members(value: Any) -> dict[str, Any] | None:
    if isinstance(value, BaseModel):
        return dict(value)
    if isinstance(value, Mapping):
        return {str(name): each for name, each in value.items()}
    if is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in fields(value)}
    return None


def _picture(item: PreparedPhoto) -> list[object]:
    """The same wherever the file is, and however it is named."""
    size = item.store and [each for _, each in item.store.preprocessing]
    return [item.facts.digest, item.facts.fingerprint, size]
