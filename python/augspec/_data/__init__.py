"""Data that lives in Python: which kind of source a caller's data is."""

import json
import os
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from .. import _native
from .._errors import DataError
from . import image_folders, wrappers
from .columns import Columns, is_indexed
from .fields import LABEL, Fields
from .hugging_face import HuggingFace, is_plain_dataset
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


def as_input(native: _native.Pipeline, data: Any) -> str | Source:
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
    if (columns := _columns_of(data)) is not None:
        return Columns(fields, columns)
    if is_plain_dataset(data):
        return HuggingFace(fields, data)
    leaves = wrappers.leaves(data) if wrappers.only_picks(data) else [data]
    if len(leaves) == 1 and is_plain_dataset(leaves[0]):
        return WrappedHuggingFace(fields, data)
    is_classification = len(fields.pictures) == 1 and set(fields.inputs) <= {*fields.pictures, LABEL}
    if is_classification and all(map(image_folders.is_plain, leaves)):
        return image_folders.ImageFolders(fields, data)
    holds_files = isinstance(data, (list, tuple)) and data and isinstance(data[0], (str, os.PathLike, bytes))
    is_one_array = isinstance(data, np.ndarray) and data.dtype.kind != "O"
    if (holds_files or is_one_array) and len(fields.needed) == 1:
        return Columns(fields, {fields.needed[0]: data})
    return Items(fields, data)
