"""`python -m chiphours` is the `chiphours` command, for when an environment's scripts are not on PATH."""

import os
import signal
import sys

from chiphours._command import binary

if __name__ == "__main__":
    try:
        command = binary()
    except FileNotFoundError as error:
        sys.exit(f"chiphours: {error}")
    # Python ignores these, and so would the command and whatever it runs.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(command, [command, *sys.argv[1:]])
