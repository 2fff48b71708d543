"""fsspec's file systems, as the binding reads them, and URLs in pickles."""

import contextlib
import datetime
import multiprocessing.context
import os
import pickle
import threading
from collections.abc import Iterator, Mapping
from typing import Any

from . import _native
from ._errors import ConfigError

# What file systems call an object's version, the most exact first.
VERSION_KEYS = (
    "ETag",
    "etag",
    "generation",
    "blob_id",
    "sha",
    "CRC",
    "mtime",
    "LastModified",
    "last_modified",
    "created",
)

# Its length and its version.
About = tuple[int, str]


def pickle_keeps_secrets() -> bool:
    """A pickle keeps a URL's password and query only on its way to a worker process, as Python's own keys do."""
    return multiprocessing.context.get_spawning_popen() is not None


def for_pickle(input: Any) -> Any:
    if pickle_keeps_secrets():
        return input
    if type(input) is dict:
        return {part: for_pickle(own) for part, own in input.items()}
    return _native.without_secrets(input) if isinstance(input, str) and "://" in input else input


def _about(info: Mapping[str, Any]) -> About | None:
    version = next((info[key] for key in VERSION_KEYS if info.get(key) is not None), "")
    # A listing may give as a number what `info` gives as a date.
    version = version.timestamp() if isinstance(version, datetime.datetime) else version
    is_known = info.get("size") is not None and not info.get("islink")
    return (int(info["size"]), str(version).strip('"')) if is_known else None


@contextlib.contextmanager
def _sorted_errors() -> Iterator[None]:
    """The binding repeats a call after any error but those that this lets through."""
    try:
        yield
    except (FileNotFoundError, PermissionError):
        raise
    except (IsADirectoryError, NotADirectoryError) as error:
        raise FileNotFoundError from error
    except Exception as error:
        status = getattr(error, "status", None) or getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403):
            raise PermissionError(f"the server answers {status}") from error
        if isinstance(error, (ImportError, TypeError, ValueError, AttributeError, NotImplementedError)):
            raise NotImplementedError(f"fsspec cannot read it: {type(error).__name__}: {error}") from error
        # Its text may repeat a request, with its credentials.
        raise OSError(f"fsspec raises {type(error).__name__}") from error


class FsspecStore:
    """The given file system, or else the one that fsspec has for each URL's scheme."""

    def __init__(self, filesystem: Any = None) -> None:
        self._given = filesystem
        self._process = os.getpid()
        self._opened: dict[tuple[int, str], tuple[Any, Any]] = {}
        if filesystem is not None and not hasattr(filesystem, "cat_file"):
            raise ConfigError(f"`filesystem` is a {type(filesystem).__name__}; give a file system of fsspec")
        protocol = getattr(filesystem, "protocol", ())
        self.schemes = [protocol] if isinstance(protocol, str) else list(protocol)

    def _open(self, url: str) -> Any:
        if self._given is not None:
            # Neither an event loop nor an open file survives a fork.
            return self._given if self._process == os.getpid() else pickle.loads(pickle.dumps(self._given))
        import fsspec

        found = fsspec.get_filesystem_class(url.partition("://")[0])
        return found(**found._get_kwargs_from_urls(url))

    @contextlib.contextmanager
    def _at(self, url: str) -> Iterator[tuple[Any, str]]:
        with _sorted_errors():
            key = os.getpid(), "/".join(url.split("/")[:3]) if self._given is None else ""
            if key not in self._opened:
                from fsspec.archive import AbstractArchiveFileSystem

                opened = self._open(url)
                # An archive is one open file.
                turn = threading.Lock() if isinstance(opened, AbstractArchiveFileSystem) else contextlib.nullcontext()
                self._opened.setdefault(key, (opened, turn))
            filesystem, turn = self._opened[key]
            with turn:
                yield filesystem, filesystem._strip_protocol(url)

    def info(self, url: str) -> About:
        with self._at(url) as (filesystem, path):
            filesystem.invalidate_cache(path)
            info = filesystem.info(path)
            if info["type"] == "directory":
                raise IsADirectoryError
            if (about := _about({**info, "islink": False})) is None:
                raise NotImplementedError("its length is not known")
            return about

    def read(self, url: str, start: int, end: int) -> tuple[bytes, About]:
        with self._at(url) as (filesystem, path):
            contents = bytes(filesystem.cat_file(path, start=start, end=end))
        # fsspec does not tell which version it has read.
        return contents, self.info(url)

    def list(self, url: str) -> list[tuple[str, bool, About | None]]:
        with self._at(url) as (filesystem, path):
            filesystem.invalidate_cache(path)
            infos = [info for info in filesystem.ls(path, detail=True) if info["name"].strip("/") != path.strip("/")]
            return [
                (
                    info["name"].rstrip("/").rpartition("/")[2],
                    info["type"] == "directory" or (bool(info.get("islink")) and filesystem.isdir(info["name"])),
                    _about(info),
                )
                for info in infos
            ]
