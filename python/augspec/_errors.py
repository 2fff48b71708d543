"""The errors and warnings. The binding imports this module by its name."""

import traceback


class ConfigError(ValueError):
    """A config that does not load. The message lists every fault, with its place and a fix."""

    __module__ = "augspec"


class DataError(ValueError):
    """A sample, a file, a folder or a saved state that cannot be used.

    `kind` is "unreadable", "damaged", "changed", "unsupported", "mismatch", "limit", "memory", "output", "state",
    "step" or "usage".
    """

    __module__ = "augspec"

    def __init__(self, message: object = "", kind: str = "usage") -> None:
        super().__init__(message)
        self.kind = kind


class ConfigWarning(UserWarning):
    """A config that loads, but would better be written otherwise."""

    __module__ = "augspec"


class DataWarning(UserWarning):
    """A file that was skipped or replaced, or data that may not be read or delivered as it was meant."""

    __module__ = "augspec"


def describe(error: BaseException) -> str:
    """One line, for an exception from the user's own code."""
    if isinstance(error, (ConfigError, DataError)):
        return str(error)
    places = [f" (at {frame.filename}:{frame.lineno})" for frame in traceback.extract_tb(error.__traceback__)]
    text = " ".join(line.strip() for line in str(error).splitlines())
    return f"{type(error).__name__}: {text}{places[-1] if places else ''}"


def add_note(error: BaseException, note: str) -> None:
    """As the method that Python 3.11 brought."""
    vars(error).setdefault("__notes__", []).append(note)
