"""PID 1 of a warm sandbox: imports libraries once, and forks for each evaluation.

It never reads a package, an output or a result, so a child inherits nothing of an earlier one.
"""

from __future__ import annotations

import contextlib
import ctypes
import gc
import importlib
import os
import signal
import socket
import sys
import time
from typing import Any

from harness_call import run_child
from harness_traces import Traces

PR_SET_DUMPABLE = 4
CHANGES = {"os.mkdir", "os.remove", "os.rename", "os.truncate", "os.chmod"}
PRCTL = ctypes.CDLL(None).prctl


def shadows_a_module(folder: str) -> bool:
    """Whether a new process would import a file of the evaluator's in place of a module that is loaded here."""
    names = [
        entry.name.partition(".")[0]
        for entry in os.scandir(folder)
        if entry.name.endswith((".py", ".so")) or os.path.exists(f"{entry.path}/__init__.py")
    ]
    return any(name in sys.modules for name in names)


def leave_on_write(event: str, arguments: tuple[Any, ...]) -> None:
    """A new sandbox would allow a write that fails here, and an evaluator may hide the failure behind a score."""
    opens = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if not (opens or event in CHANGES) or isinstance(arguments[0], int):
        return
    path = os.path.realpath(os.fsdecode(arguments[0]))
    if path.startswith("/task/") or (event == "os.mkdir" and os.path.isdir(path)):
        return
    while not os.path.exists(path):
        path = os.path.dirname(path)
    if os.statvfs(path).f_flag & os.ST_RDONLY and not path.startswith("/dev/"):
        os._exit(1)


def become_evaluator(settings: dict[str, Any]) -> None:
    PRCTL(PR_SET_DUMPABLE, 1, 0, 0, 0)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGCHLD})
    if shadows_a_module(os.path.dirname(settings["evaluator"])):
        return
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
    os.chdir(os.environ["HOME"] if os.access(os.environ["HOME"], os.W_OK) else "/tmp")
    os.umask(0o022)
    log = os.open(f"{settings['report_folder']}/log", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
    with open(f"{settings['report_folder']}/result", "wb") as result:
        sys.addaudithook(leave_on_write)
        run_child(settings, log, result)


def evaluate_once(settings: dict[str, Any], link: socket.socket) -> bool:
    """Returns whether the evaluator ended in time. No process of it is left."""
    child = os.fork()
    if child == 0:
        try:
            os.close(link.fileno())
            become_evaluator(settings)
        finally:
            os._exit(1)
    deadline = time.monotonic() + settings["timeout_s"]
    ended = False
    while not ended and time.monotonic() < deadline:
        pid, _ = os.waitpid(-1, os.WNOHANG)
        ended = pid == child
        if pid == 0:
            signal.sigtimedwait({signal.SIGCHLD}, min(1, max(0, deadline - time.monotonic())))
    with contextlib.suppress(ProcessLookupError):
        os.kill(-1, signal.SIGKILL)
    with contextlib.suppress(ChildProcessError):
        while True:
            os.waitpid(-1, 0x40000000)  # __WALL: also children that were cloned to signal nobody.
    return ended


def serve(settings: dict[str, Any]) -> None:
    if os.getpid() != 1:
        sys.exit("A warm worker stops every process that it can see, so it runs only as PID 1 of a sandbox.")
    # Children can then neither signal this process nor touch its memory and descriptors.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGCHLD})
    PRCTL(PR_SET_DUMPABLE, 0, 0, 0, 0)
    link = socket.socket(socket.AF_UNIX)
    link.connect(settings["socket"])
    for name in settings["modules"]:
        with contextlib.suppress(Exception):  # The evaluator meets the same error, where it is its own.
            importlib.import_module(name)
    sys.stdout.flush()
    traces = Traces()
    gc.freeze()
    while traces.clear():
        link.sendall(b"r")
        if not link.recv(1):
            return
        link.sendall(b"e" if evaluate_once(settings, link) else b"t")
        if not link.recv(1):
            return
