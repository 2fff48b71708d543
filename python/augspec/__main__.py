"""The `augspec` command."""

import os
import signal
import sys

from . import _native
from ._readers import OwnReader
from ._steps import Step, read_steps


def read_steps_aside(path: str) -> tuple[list[Step], list[OwnReader]]:
    """For the language server, whose standard output is the protocol: what the file prints goes to standard error."""
    # Python's stream is never put back, as a thread that the file starts may print at any time.
    sys.stdout = sys.stderr
    # Its libraries and child processes write to the descriptor.
    protocol = os.dup(1)
    os.dup2(2, 1)
    try:
        return read_steps(path)
    finally:
        os.dup2(protocol, 1)
        os.close(protocol)


def main() -> int:
    # Python's handler would wait for the command to end. A run is safe to kill at any moment.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.command(sys.argv, read_steps_aside if "lsp" in sys.argv[1:] else read_steps)


if __name__ == "__main__":
    sys.exit(main())
