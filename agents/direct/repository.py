"""The repository tools, on a folder. They answer as those of `naturebench isg mcp` do."""

from __future__ import annotations

import base64
import json
import os
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

ROOT = Path(os.environ["DATA_DIR"])
WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
MIME_TYPES = {
    ".csv": "text/csv",
    ".json": "application/json",
    ".jsonl": "application/jsonl",
    ".md": "text/markdown",
    ".xlsx": WORKBOOK,
}


def _segments(path: str) -> list[str]:
    return [segment for segment in path.split("/") if segment not in ("", ".")]


def _file(path: str) -> Path | None:
    found = ROOT.joinpath(*_segments(path))
    return found if ".." not in _segments(path) and found.is_file() else None


def _not_a_file(path: str) -> dict[str, Any]:
    return {"status": f"{json.dumps(path)} is not a file of the repository."}


def list_directory(prefix: str = "/*", depth: int = 1) -> dict[str, Any]:
    patterns = [pattern.replace("[", "[[]") for pattern in _segments(prefix)]
    literal = next((at for at, pattern in enumerate(patterns) if "*" in pattern or "?" in pattern), len(patterns))
    found = {
        "/".join(parts[min(literal, len(parts) - 1) :][:depth])
        for parts in (path.relative_to(ROOT).parts for path in ROOT.rglob("*") if path.is_file())
        if len(patterns) <= len(parts) and all(map(fnmatchcase, parts, patterns))
    }
    return {"status": "success", "paths": sorted(found)}


def read_text_file(path: str, head: int | None = None, tail: int | None = None) -> dict[str, Any]:
    if head is not None and tail is not None:
        return {"status": "Give head or tail, not both."}
    file = _file(path)
    if not file:
        return _not_a_file(path)
    if file.suffix == ".xlsx":
        if head is not None or tail is not None:
            return {"status": "A workbook has no lines. Read it without head or tail."}
        return {"status": "success", "file_content": base64.b64encode(file.read_bytes()).decode()}
    lines = file.read_bytes().splitlines(keepends=True)
    wanted = lines[:head] if tail is None else lines[max(0, len(lines) - tail) :]
    return {"status": "success", "file_content": b"".join(wanted).decode(errors="replace")}


def read_binary_file(path: str) -> dict[str, Any]:
    file = _file(path)
    if not file:
        return _not_a_file(path)
    content = base64.b64encode(file.read_bytes()).decode()
    return {"status": "success", "base64_file_content": content, "mime_type": MIME_TYPES.get(file.suffix, "text/plain")}
