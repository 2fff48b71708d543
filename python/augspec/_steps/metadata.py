"""Carries what another library's transform needs beside the picture, such as a list of dicts, as a label of bytes."""

import base64
import io
import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._values import plain_array

MARK = b"augspec metadata\n"
ARRAY = "augspec array"


def pack(name: str, value: Any) -> NDArray[np.uint8]:
    """It is no pickle, as a label may also come from a file."""

    def stored(part: Any) -> Any:
        if isinstance(part, np.generic):
            return part.item()
        np.save(file := io.BytesIO(), plain_array(name, part), allow_pickle=False)
        return {ARRAY: base64.b64encode(file.getvalue()).decode()}

    return np.frombuffer(MARK + json.dumps(value, default=stored).encode(), np.uint8)


def unpack(label: NDArray[Any]) -> Any:
    """A label that was given as one array becomes the list of its rows."""

    def restored(part: dict[str, Any]) -> Any:
        return np.load(io.BytesIO(base64.b64decode(part[ARRAY]))) if ARRAY in part else part

    content = label.tobytes()
    return json.loads(content[len(MARK) :], object_hook=restored) if content.startswith(MARK) else list(label)
