class ConfigError(ValueError):
    """A config that does not load. The message lists every fault, with its place and a fix."""

    __module__ = "augspec"


class DataError(ValueError):
    """A sample, a file, a folder or a saved state that cannot be used.

    `kind` is "unreadable", "damaged", "unsupported", "mismatch", "limit", "memory", "output", "state" or "usage".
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
