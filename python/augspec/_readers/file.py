"""The binding's files as Python's."""

import errno
import io
from typing import Any

from .. import _native

BUFFER = 64 << 10


class RawFile(io.RawIOBase):
    """It has no descriptor, so it is the same on a disk, in a bucket and in a tar."""

    mode = "rb"

    def __init__(self, file: _native.File) -> None:
        self._file = file
        self._position = 0
        self.name = file.name() or ""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._file.size())[whence]
        if position < 0:
            raise OSError(errno.EINVAL, "a position before the file's start")
        self._position = position
        return position

    def read(self, size: int = -1) -> bytes:
        data = self._file.read(self._position, self._file.size() if size < 0 else size)
        self._position += len(data)
        return data

    def readall(self) -> bytes:
        return self.read()

    def readinto(self, buffer: Any) -> int:
        out = memoryview(buffer).cast("B")
        data = self.read(len(out))
        out[: len(data)] = data
        return len(data)


def binary_file(file: _native.File) -> io.BufferedReader:
    return io.BufferedReader(RawFile(file), BUFFER)
