"""One call of an evaluator, in a child process and under limits."""

from __future__ import annotations

import contextlib
import json
import os
import resource
import sys
from typing import IO, Any

from harness_evaluation import evaluate


def run_child(settings: dict[str, Any], log: int, result: IO[bytes]) -> None:
    """Never returns."""
    try:
        for stream in (1, 2):
            os.dup2(log, stream)
        with contextlib.suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_DATA, (settings["memory_bytes"], settings["memory_bytes"]))
        with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
            score.write("500")
        own_pid = os.getpid()
        report = evaluate(settings["evaluator"])
        if os.getpid() == own_pid:  # A process that the evaluator forked may end up here too.
            result.write(json.dumps(report).encode())
            result.flush()
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(0)
