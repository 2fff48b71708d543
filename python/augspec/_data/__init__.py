"""Data that lives in Python: which kind of source a caller's data is."""

import json
import os
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from .. import _native
from .._errors import DataError
from . import image_folders, wrappers
from .columns import Columns, file_name, is_indexed, is_of_pandas
from .fields import LABEL, Fields
from .hugging_face import HuggingFace, is_plain_dataset, with_class_names
from .items import Items, WrappedHuggingFace
from .source import Source


class Indexed(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, key: Any, /) -> Any: ...


Input = str | os.PathLike[str] | Mapping[str, Any] | Indexed


def _columns_of(data: Any) -> Mapping[str, Any] | None:
    """Of a mapping, or of a table of pandas, pyarrow or polars."""
    if isinstance(data, Mapping) or (hasattr(data, "columns") and hasattr(data, "iloc")):
        return {name: data[name] for name in data}
    if hasattr(data, "schema") and hasattr(data, "columns"):
        names = data.column_names if hasattr(data, "column_names") else data.columns
        return {name: data[name] for name in names}
    return None


def _check_numbers_of_table(table: Columns) -> None:
    """In memory an integer is a class's place. In the same table's file, it may be a class's name."""
    classes = table.fields.data["classes"]
    labels = table.labels() if classes == "auto" or isinstance(classes, list) else []
    if not labels or not all(isinstance(label, (int, np.integer)) for label in labels):
        return
    numbers = {str(label) for label in labels}
    if classes == "auto" and min(labels) > 0:
        fix = "set `data.classes` to `numbers` to keep them, or make the column text to number them from 0"
    elif classes != "auto" and numbers <= (names := set(map(str, classes))) != set(map(str, range(len(names)))):
        fix = "make the column text if they are names, or else give the columns as a dict"
    else:
        return
    raise DataError(f"the labels, such as {labels[0]}, could be the classes' names or their places; {fix}", "mismatch")


Opened = str | Source | dict[str, str | Source]


def sources_in(input: Opened | None) -> list[Source]:
    return [one for one in (input.values() if isinstance(input, dict) else [input]) if isinstance(one, Source)]


def as_input(native: _native.Pipeline, data: Any) -> Opened:
    """For a mix, the inputs of the parts that `data` names."""
    parts = json.loads(native.data())["mix"]
    if not parts:
        return _as_one_input(native, data)
    if not isinstance(data, Mapping | None):
        example = ", ".join(f'"{name}": ...' for name in parts)
        raise DataError(
            f"one input is given, and the config has `data.mix`; give a mapping, as in {{{example}}}, or set "
            "`data.mix` to None"
        )
    inputs = {}
    for name, own in (data or {}).items():
        if name not in parts:
            raise DataError(f"`data.mix` has no part `{name}`, only {list(parts)}; name one of them")
        inputs[name] = _as_one_input(native.reader_of_part(name), own)
    return inputs


def _as_one_input(native: _native.Pipeline, data: Any) -> str | Source:
    if data is None and (data := json.loads(native.data())["input"]) is None:
        raise DataError("there is no input; give one, or name it in `data.input`")
    if isinstance(data, (str, os.PathLike)):
        return os.fsdecode(data)
    if isinstance(data, bytes) or not is_indexed(data):
        raise DataError(
            f"the data is a {type(data).__name__}; give a path, a mapping of fields to arrays or lists, or a dataset "
            "with `__len__` and `__getitem__`"
        )
    fields = Fields(native)
    data = data.to_numpy() if is_of_pandas(data) and data.ndim == 1 else data
    if (columns := _columns_of(data)) is not None:
        columns = with_class_names(fields, columns)
        source = Columns(fields, columns)
        if not isinstance(data, Mapping):
            _check_numbers_of_table(source)
        return source
    if is_plain_dataset(data):
        return HuggingFace(fields, data)
    leaves = wrappers.leaves(data) if wrappers.only_picks(data) else [data]
    if len(leaves) == 1 and is_plain_dataset(leaves[0]):
        return WrappedHuggingFace(fields, data)
    is_classification = len(fields.pictures) == 1 and set(fields.inputs) <= {*fields.pictures, LABEL}
    if is_classification and all(map(image_folders.is_plain, leaves)):
        return image_folders.ImageFolders(fields, data)
    is_list = isinstance(data, (list, tuple, np.ndarray)) and len(data) > 0
    holds_files = is_list and (isinstance(data[0], bytes) or file_name(data[0]) is not None)
    if holds_files and (file_name(data[0]) or "").endswith((".tar", ".parquet")):
        raise DataError("a list holds pictures, and these are shards; give a pattern, as in `train-{000..146}.tar`")
    is_one_array = isinstance(data, np.ndarray) and data.dtype.kind != "O"
    if (holds_files or is_one_array) and len(fields.needed) == 1:
        return Columns(fields, {fields.needed[0]: data})
    return Items(fields, data)
