"""The tools that a model is offered, and running them."""

from __future__ import annotations

import contextlib
import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
from importlib import metadata
from typing import Any, Callable

import repository

ROOT = repository.ROOT
WALL_S = 60
CPU_S = 45
MEMORY_BYTES = 512 << 20
MOST_CHARACTERS = 100_000

# The code arrives on standard input, so that its line numbers are its own.
LAUNCHER = f"""import sys
sys.path.insert(0, {os.path.dirname(os.path.abspath(__file__))!r})
from repository import list_directory, read_text_file, read_binary_file
del sys.path[0]
exec(compile(sys.stdin.buffer.read(), "<code>", "exec"))"""


def declare(name: str, description: str, required: list[str], **properties: tuple[str, str]) -> dict[str, Any]:
    fields = {key: {"type": kind, "description": about} for key, (kind, about) in properties.items()}
    parameters = {"type": "object", "properties": fields, "required": required}
    return {"name": name, "description": description, "parameters": parameters}


PATH = ("string", "The path of a file, from the top of the repository.")
REPOSITORY_TOOLS = [
    declare(
        "list_directory",
        "Lists the files and folders of the repository that match a prefix, sorted, as `paths`. "
        "The folders that the prefix names in full at its start are left off each result.",
        [],
        prefix=("string", "A path, /* by default. Within one of its segments, * and ? are wildcards."),
        depth=("integer", "How many segments of each result to give; 1 by default."),
    ),
    declare(
        "read_text_file",
        "Reads a file as text, whole or from one end, as `file_content`. A workbook comes whole, in base64.",
        ["path"],
        path=PATH,
        head=("integer", "Give only so many lines from the start."),
        tail=("integer", "Give only so many lines from the end."),
    ),
    declare("read_binary_file", "Reads a file as `base64_file_content`, with its `mime_type`.", ["path"], path=PATH),
]
PYTHON_TOOLS = [
    declare(
        "run_python_code",
        f"Runs Python in a new process, for at most {WALL_S} s, and gives what it prints. Inside it, list_directory, "
        "read_text_file and read_binary_file are functions that return dicts.",
        ["code"],
        code=("string", "Python source."),
    ),
    declare("get_version_metadata", "Gives the version of Python and of each installed package.", []),
]
OFFERS = {"repository": REPOSITORY_TOOLS + PYTHON_TOOLS, "python": PYTHON_TOOLS}


def limit() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_S, CPU_S + 1))
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))


def run_python_code(code: str) -> dict[str, Any]:
    env = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONIOENCODING": "utf-8"}
    with tempfile.TemporaryFile() as output:
        child = subprocess.Popen(
            [sys.executable, "-B", "-u", "-c", LAUNCHER],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            env={name: value for name, value in env.items() if not name.endswith("_API_KEY")},
            preexec_fn=limit,
            start_new_session=True,
        )
        try:
            child.communicate(code.encode(errors="replace"), timeout=WALL_S)
            status = "success" if child.returncode == 0 else f"The code ended with exit code {child.returncode}."
        except subprocess.TimeoutExpired:
            status = f"The code was stopped after {WALL_S} s."
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        if child.wait() == -signal.SIGXCPU:
            status = f"The code was stopped after {CPU_S} s of CPU time."
        output.seek(0)
        return {"status": status, "output": output.read(MOST_CHARACTERS + 1).decode(errors="replace")}


def get_version_metadata() -> dict[str, Any]:
    packages = {each.metadata["Name"]: each.version for each in metadata.distributions()}
    return {"status": "success", "python": sys.version.split()[0], "packages": packages}


FUNCTIONS: dict[str, Callable[..., dict[str, Any]]] = {
    "list_directory": repository.list_directory,
    "read_text_file": repository.read_text_file,
    "read_binary_file": repository.read_binary_file,
    "run_python_code": run_python_code,
    "get_version_metadata": get_version_metadata,
}


def run(name: str, arguments: Any, offered: list[dict[str, Any]]) -> tuple[str, bool]:
    """What to tell the model, and whether the call failed. A mistake of the model's is a reply like any other."""
    reply: dict[str, Any]
    if name not in [tool["name"] for tool in offered]:
        reply = {"status": f"There is no tool {name}."}
    elif not isinstance(arguments, dict):
        reply = {"status": "The arguments are not a JSON object."}
    else:
        try:
            reply = FUNCTIONS[name](**{key: value for key, value in arguments.items() if value is not None})
        except (TypeError, AttributeError, ValueError, OSError) as error:
            reply = {"status": f"The call failed: {error}"}
    text = json.dumps(reply)
    if len(text) > MOST_CHARACTERS:
        text = f"{text[:MOST_CHARACTERS]}\n[Cut at {MOST_CHARACTERS} characters. Work on large data in Python.]"
    return text, reply["status"] != "success"
