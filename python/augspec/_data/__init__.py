"""Data that lives in Python: which kind of source a caller's data is."""

import os
import sys
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from .. import _native
from .._errors import DataError
from .columns import Columns, is_indexed
from .fields import LABEL, Fields
from .hugging_face import HuggingFace, is_plain_dataset
from .items import Items
from .source import Source


class Indexed(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, key: Any, /) -> Any: ...


Input = str | os.PathLike[str] | Mapping[str, Any] | Indexed


def _is_plain_image_folder(data: Any) -> bool:
    """One that would only decode its files."""
    folder = sys.modules.get("torchvision.datasets.folder")
    if folder is None or type(data) is not folder.ImageFolder:
        return False
    return data.loader is folder.default_loader and data.transform is None and data.target_transform is None


def as_input(native: _native.Pipeline, data: Any) -> str | Source:
    if isinstance(data, (str, os.PathLike)):
        return os.fsdecode(data)
    if isinstance(data, bytes) or not is_indexed(data):
        raise DataError(
            f"the data is a {type(data).__name__}; give a path, a mapping of fields to arrays or lists, or a dataset "
            "with `__len__` and `__getitem__`"
        )
    fields = Fields(native)
    is_data_frame = hasattr(data, "columns") and hasattr(data, "iloc")
    if isinstance(data, Mapping) or is_data_frame:
        return Columns(fields, {name: data[name] for name in data})
    if is_plain_dataset(data):
        return HuggingFace(fields, data)
    is_classification = len(fields.pictures) == 1 and set(fields.inputs) <= {*fields.pictures, LABEL}
    if _is_plain_image_folder(data) and is_classification:
        labels = [data.classes[label] if fields.declares_classes else label for _, label in data.samples]
        return Columns(fields, {fields.pictures[0]: [path for path, _ in data.samples], LABEL: labels}, data.classes)
    holds_files = isinstance(data, (list, tuple)) and data and isinstance(data[0], (str, os.PathLike, bytes))
    is_one_array = isinstance(data, np.ndarray) and data.dtype.kind != "O"
    if (holds_files or is_one_array) and len(fields.needed) == 1:
        return Columns(fields, {fields.needed[0]: data})
    return Items(fields, data)
