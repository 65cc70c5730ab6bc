"""Runs a program, and any Python that it starts, with chiphours in the place of ml_goodput_measurement."""

import os
import re
import sys
from itertools import takewhile
from pathlib import Path

USAGE = "usage: python -m chiphours.compat (SCRIPT | -m MODULE) [ARGUMENT...]"

if __name__ == "__main__":
    program = sys.argv[1:]
    if program[:1] in (["-h"], ["--help"]):
        print(USAGE, __doc__, sep="\n\n")
        sys.exit(0)
    if not program or sys.flags.ignore_environment:
        print(USAGE, "It works through PYTHONPATH, so not with -E or -I.", sep="\n", file=sys.stderr)
        sys.exit(2)
    alias = str(Path(__file__).with_name("_alias"))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [alias, os.environ.get("PYTHONPATH")]))
    # The interpreter's own options, such as -u, come before -m.
    options = takewhile(lambda word: not re.match("-[A-Za-z]*m", word), sys.orig_argv[1:])
    os.execv(sys.executable, [sys.executable, *options, *program])
