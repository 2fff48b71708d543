"""A step's keys, from its function's keyword-only parameters and its docstring."""

import collections.abc
import inspect
import re
import types
import typing
from collections.abc import Callable
from typing import Any, NamedTuple

from .._errors import ConfigError

KINDS = {float: "float", int: "int", bool: "bool", str: "text"}
LISTS = {float: "numbers", int: "integers"}


class Key(NamedTuple):
    name: str
    kind: Any
    is_required: bool
    default: Any
    doc: str


def _kind(annotation: Any) -> Any:
    origin = typing.get_origin(annotation)
    inner = set(typing.get_args(annotation)) - {..., type(None)}
    if origin is typing.Literal and all(isinstance(choice, str) for choice in inner):
        return {"choice": list(typing.get_args(annotation))}
    if origin in (typing.Union, types.UnionType):
        if inner == {int, float}:
            return "float"
        return _kind(inner.pop()) if len(inner) == 1 else None
    if origin in (list, tuple, collections.abc.Sequence):
        return LISTS.get(inner.pop()) if len(inner) == 1 else None
    return KINDS.get(annotation)


def _doc(name: str, docstring: str) -> str:
    """In NumPy's, Google's or Sphinx's style."""
    found = re.search(rf"^( *){name} : .*\n((?:\1 +.*\n?)+)", docstring, re.MULTILINE) or re.search(
        rf"^( *)(?::param )?{name}(?: \(.*?\))?: (.*\n?(?:\1 +.*\n?)*)", docstring, re.MULTILINE
    )
    return " ".join(found[2].split()) if found else ""


def key_of(function: Callable[..., Any], parameter: inspect.Parameter, docstring: str) -> Key:
    annotation = parameter.annotation
    is_required = parameter.default is parameter.empty
    if isinstance(annotation, str):
        # Only this one is resolved: those of the fields may name types that exist for a type checker alone.
        holder = types.SimpleNamespace(__annotations__={"key": annotation})
        annotation = typing.get_type_hints(holder, getattr(inspect.unwrap(function), "__globals__", {}))["key"]
    kind = _kind(type(parameter.default) if annotation is parameter.empty else annotation)
    if kind is None:
        raise ConfigError(
            f"the key `{parameter.name}` of {function!r} has no type that a config can give; annotate it as "
            "float, int, bool, str, a Literal of texts, or a list of float or int"
        )
    default = None if is_required else parameter.default
    return Key(parameter.name.replace("_", " ").strip(), kind, is_required, default, _doc(parameter.name, docstring))
