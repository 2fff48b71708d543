"""Readers: Python code for the formats that augspec does not decode. The binding imports this module by its name."""

import functools
import importlib
from collections.abc import Callable, Mapping
from typing import Any

from .. import _native
from .._errors import ConfigError, DataError
from .._lazy import Lazy, Sliced
from .._values import plain_array
from .file import binary_file

Readers = Mapping[str, Callable[[Any], Any]]

# Each extra's module here, and the library that it brings.
EXTRAS = {
    "video": ("video", "av"),
    "dicom": ("dicom", "pydicom"),
    "zarr": ("zarr_store", "zarr"),
    "pillow": ("pillow", "PIL"),
}


def _module_of(extra: str) -> Any:
    """A library is imported only once a file needs it."""
    module, library = EXTRAS[extra]
    try:
        return importlib.import_module(f"{__name__}.{module}")
    except ImportError as error:
        raise DataError(
            f"that needs `{library}` ({error}); run `pip install 'augspec[{extra}]'`", "unsupported"
        ) from None


def _read_with(extra: str, file: _native.File) -> Lazy:
    lazy: Lazy = _module_of(extra).read(file)
    return lazy


PACKAGED = [(extra, functools.partial(_read_with, extra)) for extra in EXTRAS]


class OwnReader:
    """A caller's function, as the binding calls it."""

    def __init__(self, suffix: str, function: Callable[[Any], Any]) -> None:
        self.suffix = suffix
        self.function = function

    def __call__(self, file: _native.File) -> Lazy:
        array = self.function(_module_of("zarr").FolderStore(file) if file.is_folder() else binary_file(file))
        if hasattr(array, "detach"):
            array = plain_array("its result", array)
        if not all(hasattr(array, part) for part in ("shape", "dtype", "__getitem__")):
            raise DataError(
                f"it gave a {type(array).__name__}; give an array, or anything with `shape`, `dtype` and slicing",
                "mismatch",
            )
        return Sliced(array)


def checked_readers(readers: Readers | None) -> list[OwnReader]:
    example = 'as in `{".h5": lambda file: h5py.File(file)["image"]}`'
    if not isinstance(readers, Mapping | None):
        raise ConfigError(f"`readers` is {readers!r:.60}; give a function for each suffix, {example}")
    own = []
    for suffix, function in (readers or {}).items():
        is_suffix = isinstance(suffix, str) and suffix.strip(".") and not set(suffix) & set("*/\\ ")
        if not is_suffix or not callable(function):
            raise ConfigError(f"`readers` has {suffix!r}: {function!r:.60}; give a function for each suffix, {example}")
        own.append(OwnReader("." + suffix.lstrip(".").lower(), function))
    return own
