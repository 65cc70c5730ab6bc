"""Training never ends differently with the recorder than without it."""

import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from support import report

PROGRAM = Path(__file__).with_name("ordinary_program.py")
CAUSES = {"returns": None, "raises": "out_of_memory", "exits": "error", "interrupted": "cancelled"}


def outcome(seed, mode):
    command = [sys.executable, "-Werror", "-Wignore::DeprecationWarning", PROGRAM, str(seed), mode]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    variables = os.environ | {"CHIPHOURS_DIR": str(seed)}
    with subprocess.Popen(command, env=variables, start_new_session=True, **pipes) as process:
        try:
            return (*process.communicate(timeout=50), process.returncode)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def check(seed):
    plain = outcome(seed, "plain")
    assert outcome(seed, "recorded") == plain, seed
    (ending,) = re.findall(r"^ending (\w+)", plain[0], re.MULTILINE)
    job = report(seed)
    assert (len(job["attempts"]), job["attempts"][0]["last_step"]) == (1, 3), seed
    if "SIGTERM" not in plain[0]:
        assert job["cause"] == CAUSES.get(ending, "signal"), seed


def check_all(seeds):
    with ThreadPoolExecutor(4) as runners:
        assert len(list(runners.map(check, seeds))) == len(seeds)


def test_a_few_programs_end_as_they_would_have():
    """Both change a handler or a loop just after a signal. The frameworks' tests run hundreds."""
    check_all([0, 35])
