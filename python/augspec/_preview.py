import os
import pathlib
from collections.abc import Callable

from ._errors import DataError


class Preview:
    """A contact sheet, which a notebook shows inline. Make one with `Pipeline.preview`."""

    __module__ = "augspec"

    def __init__(self, render: Callable[[bool], bytes], check_path: Callable[[pathlib.Path], None]) -> None:
        self._render, self._check_path = render, check_path
        self._sheet = render(False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the sheet to a .png, or to an .html a page that also shows each step."""
        file = pathlib.Path(path)
        if file.suffix.lower() not in (".png", ".html"):
            raise DataError(f"cannot save a preview as {file.name}; name a .png or an .html")
        self._check_path(file)
        file.write_bytes(self._sheet if file.suffix.lower() == ".png" else self._render(True))

    def _repr_png_(self) -> bytes:
        return self._sheet
