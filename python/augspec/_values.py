"""From the values that callers have to those that the binding takes."""

import contextlib
import json
import operator
import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import ConfigError, DataError
from ._lazy import Lazy, as_field, is_lazy_field

PILLOW_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}


def plain_array(name: str, value: Any) -> NDArray[Any]:
    """A contiguous array of numbers. It shares the value's memory where it can."""
    if hasattr(value, "detach"):
        if value.device.type != "cpu":
            raise DataError(f"`{name}` is on {value.device}; move it to the CPU with `.cpu()`", "mismatch")
        value = value.detach()
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as error:
        if "inhomogeneous" in str(error):
            raise DataError(
                f"the parts of `{name}` differ in shape; give all one shape. In a clip, fill a frame's boxes and their "
                "labels up with zeros: a box without an area is dropped",
                "mismatch",
            ) from None
        raise DataError(f"`{name}` is no array of numbers: {error}", "mismatch") from None
    if array.dtype.kind not in "buif" or array.dtype.itemsize > 8:
        raise DataError(
            f"`{name}` is a {type(value).__name__} of {array.dtype}; give numbers, a path or encoded bytes", "mismatch"
        )
    return np.require(array, array.dtype.newbyteorder("="), ["C", "A"])


def _filled_up(name: str, value: Any) -> NDArray[Any]:
    if not isinstance(value, (list, tuple)) and getattr(value, "dtype", None) != "O":
        return plain_array(name, value)
    with contextlib.suppress(TypeError, ValueError):
        return np.array(value if isinstance(value, (list, tuple)) else list(value), np.float64)
    items = [_filled_up(name, item) for item in value]
    depth = max(item.ndim for item in items)
    # An object of one part may stand beside those of several.
    items = [item[(None,) * (depth - item.ndim)] for item in items]
    array = np.full((len(items), *np.max([item.shape for item in items], axis=0).astype(int)), np.nan)
    for row, item in enumerate(items):
        array[row, ...][tuple(slice(length) for length in item.shape)] = item
    return array


def array_of_kind(name: str, value: Any, kind: str | None) -> NDArray[Any]:
    """As `plain_array`, but the lists of polygons may differ in length. NaN fills them up."""
    return plain_array(name, _filled_up(name, value) if kind == "polygons" else value)


def text_array(text: str) -> NDArray[np.uint8]:
    """A field of `kind: text`, as the binding takes it."""
    return np.frombuffer(text.encode(errors="replace"), np.uint8)


def _flattened(image: Any, background: int | list[int]) -> Any:
    """The picture as it shows on that colour."""
    above = image.convert("RGBA")
    shown = above.convert("RGB")
    shown.paste(tuple(np.broadcast_to(background, 3).tolist()), (0, 0, *shown.size))
    shown.paste(above, mask=above)
    return shown


def _from_pillow(name: str, image: Any, declared: Mapping[str, Any]) -> NDArray[Any]:
    is_lossy = getattr(image, "format", None) in ("JPEG", "MPO")
    if is_lossy and declared.get("kind") == "mask" and declared.get("threshold") is None:
        raise DataError(
            f"`{name}` is a JPEG, whose lossy compression has changed the ids along every edge; for a mask of 0 and "
            f"255, add `threshold: 128` to `inputs.{name}`, or else save it as PNG",
            "mismatch",
        )
    if declared.get("colors"):
        return plain_array(name, image if image.mode[0] in "IF" else image.convert("RGB"))
    if declared.get("kind") in ("mask", "map"):
        array = plain_array(name, image)
        converted = array.astype(declared["dtype"], copy=False)
        return converted if np.array_equal(array, converted, equal_nan=True) else array
    mode = PILLOW_MODES.get(declared.get("channels", 3))
    # Pillow would clip the wide modes to 8 bits.
    is_wide = image.mode[0] in "IF"
    rejects = declared.get("other channels") == "reject"
    if declared.get("background") is not None and image.has_transparency_data and not is_wide and not rejects:
        image = _flattened(image, declared["background"])
    if mode and image.mode != mode and not is_wide:
        if rejects:
            raise DataError(
                f"`{name}` has mode {image.mode}, and `other channels` is `reject`; convert it to {mode}", "mismatch"
            )
        image = image.convert(mode)
    return plain_array(name, image)


def convert_input(inputs: Mapping[str, Mapping[str, Any]], name: str, value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, (bytearray, memoryview)):
        return bytes(value)
    if hasattr(value, "getbands"):
        return _from_pillow(name, value, inputs.get(name) or {})
    if isinstance(value, Lazy):
        return value
    declared = inputs.get(name)
    return (
        as_field(value) if is_lazy_field(declared, value) else array_of_kind(name, value, (declared or {}).get("kind"))
    )


def per_sample(declared: Mapping[str, Any] | None, values: Any) -> Any:
    """A list, unless it is one array of numbers in memory."""
    if is_lazy_field(declared, values) and len(values.shape) > 0:
        return [as_field(values, row) for row in range(values.shape[0])]
    is_ragged = isinstance(values, np.ndarray) and values.dtype.kind in "OU" and values.ndim > 0
    return list(values) if is_ragged or isinstance(values, (tuple, range)) else values


def count(name: str, value: Any) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        number = -1
    if not 0 <= number < 2**64:
        raise DataError(f"`{name}` is {value!r}; give a whole number, from 0")
    return number


def optional_count(name: str, value: Any) -> int | None:
    return None if value is None else count(name, value)


def _as_json(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "__iter__") and hasattr(value, "__getitem__"):
        return list(value)
    raise ConfigError(f"a config cannot hold {value!r}; use numbers, text, lists and dicts")


def config_text(value: Any, indent: int | None = None) -> str:
    """JSON, which is YAML too, and keeps `1` apart from `1.0`."""
    text = json.dumps(value, default=_as_json, ensure_ascii=False, indent=indent)
    # YAML refuses these, or reads them as line breaks.
    return re.sub("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda found: f"\\u{ord(found[0]):04x}", text)
