"""The `augspec` command."""

import signal
import sys

from . import _native
from ._steps import read_steps


def main() -> int:
    # Python's handler would wait for the command to end. A run is safe to kill at any moment.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.command(sys.argv, read_steps)


if __name__ == "__main__":
    sys.exit(main())
