"""Loads and calls a NatureBench evaluator. The module's name keeps clear of an evaluator's own helpers."""

from __future__ import annotations

import builtins
import importlib.util
import math
import os
import sys
import traceback
from typing import Any


def encode(value: Any) -> Any:
    """As JSON that keeps the order of keys and the numbers that JSON lacks."""
    if isinstance(value, dict):
        return {"entries": [[str(key), encode(each)] for key, each in value.items()]}
    if isinstance(value, (list, tuple)):
        return [encode(each) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        return {"number": str(float(value))}
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    if hasattr(value, "tolist") and type(value.tolist()) is not type(value):  # NumPy and PyTorch values
        return encode(value.tolist())
    raise TypeError(f"The evaluator's result holds a {type(value).__name__}, which JSON cannot hold")


def watch_environment(folder: str) -> list[str]:
    """Returns a list that collects signs of a wanting environment, since an evaluator may swallow the errors."""
    clues: list[str] = []
    plain_import = builtins.__import__

    def noting_import(name: str, globals: Any = None, *rest: Any, **named: Any) -> Any:
        try:
            return plain_import(name, globals, *rest, **named)
        except ImportError as error:
            if str((globals or {}).get("__file__")).startswith(folder) and len(clues) < 10:
                clues.append(f"{type(error).__name__}: {error}")
            raise

    def noting_lookup(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "socket.getaddrinfo" and arguments[0] not in (None, "localhost", "127.0.0.1") and len(clues) < 10:
            clues.append(f"it looked up {arguments[0]!r}, and has no network")

    builtins.__import__ = noting_import
    if os.environ.get("HARNESS_NETWORK") == "none":
        sys.addaudithook(noting_lookup)
    return clues


def evaluate(path: str) -> dict[str, Any]:
    folder = os.path.dirname(path)
    sys.path[0] = folder
    sys.argv = [path]
    clues = watch_environment(folder)
    stage = "load"
    try:
        spec = importlib.util.spec_from_file_location("evaluator", path)
        assert spec and spec.loader
        module = sys.modules["evaluator"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        entry = getattr(module, "run_evaluation", None) or getattr(module, "main", None)
        if entry is None:
            raise AttributeError("evaluator.py defines neither run_evaluation() nor main()")
        stage = "run"
        result = entry()
        return {"kind": "scores", "scores": encode(result if isinstance(result, dict) else {}), "clues": clues}
    except BaseException as error:
        return {
            "kind": "raised",
            "stage": stage,
            "error": f"{type(error).__name__}: {error}"[:4000],
            "traceback": traceback.format_exc()[-20000:],
        }
