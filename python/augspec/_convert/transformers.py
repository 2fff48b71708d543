"""Hugging Face's image processors. Rust translates the keys that they would save."""

import json
import os
from typing import Any

from .._errors import ConfigError


def _is_processor(value: Any) -> bool:
    return any(base.__name__ == "ImageProcessingMixin" for base in type(value).__mro__)


def owns(value: Any) -> bool:
    """An image processor, a whole processor that has one, or the path of their files."""
    return isinstance(value, (str, os.PathLike)) or _is_processor(getattr(value, "image_processor", value))


def describe(value: Any) -> dict[str, Any]:
    if isinstance(value, (str, os.PathLike)):
        if not os.path.exists(value):
            raise ConfigError(
                f"there is no file or folder {os.fspath(value)!r}; for a model on the Hub, convert "
                "`transformers.AutoImageProcessor.from_pretrained(name)`"
            )
        return {"library": "transformers", "path": os.fspath(value)}
    processor = getattr(value, "image_processor", value)
    kind = type(processor)
    if not kind.__module__.startswith("transformers."):
        raise ConfigError(
            f"{kind.__module__}.{kind.__name__} has code of its own, which cannot be converted; give a class of "
            "transformers, or write its steps by hand"
        )
    # A whole processor calls it with these.
    keys = json.loads(processor.to_json_string()) | getattr(value, "images_kwargs", {})
    return {"library": "transformers", "transform": keys}
