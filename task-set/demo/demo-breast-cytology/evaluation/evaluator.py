"""Scores predicted diagnoses by accuracy."""

from __future__ import annotations

import csv
import json
import os
from pathlib import Path

INSTANCES = ["aspirates"]
TARGET = "diagnosis"
LABELS = ["benign", "malignant"]
METRIC = "Accuracy"

OUTPUT_DIR = Path(os.environ.get("OUTPUT_DIR", "output"))
GROUND_TRUTH = Path(__file__).resolve().parent / "ground_truth"


class Malformed(Exception):
    """The message goes to the solver, so it holds no path and nothing of the answers."""


def read_rows(path: Path) -> list[list[str]]:
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            rows = [[cell.strip() for cell in row] for row in csv.reader(file)]
    except FileNotFoundError:
        raise Malformed(f"{path.name} is missing from this instance's output folder") from None
    except (OSError, UnicodeDecodeError, csv.Error):
        raise Malformed(f"{path.name} cannot be read as a UTF-8 CSV file") from None
    return [row for row in rows if any(row)]


def read_column(path: Path) -> dict[str, str]:
    """Maps each id to its cell in the target column."""
    header, *rows = read_rows(path) or [[]]
    if header.count("id") != 1 or header.count(TARGET) != 1:
        raise Malformed(f"the first line of {path.name} must name the columns id and {TARGET}, once each")
    cells: dict[str, str] = {}
    for number, row in enumerate(rows, 1):
        if len(row) != len(header):
            raise Malformed(f"row {number} has {len(row)} fields and the header has {len(header)}")
        row_id = row[header.index("id")]
        if row_id in cells:
            raise Malformed(f"duplicate id {row_id[:40]!r}")
        cells[row_id] = row[header.index(TARGET)]
    return cells


def read_predictions(instance: str, ids: set[str]) -> dict[str, str]:
    cells = read_column(OUTPUT_DIR / instance / "predictions.csv")
    unknown, missing = cells.keys() - ids, ids - cells.keys()
    if unknown:
        raise Malformed(f"unknown id {min(unknown)[:40]!r} ({len(unknown)} in all); use the ids of test.csv")
    if missing:
        raise Malformed(f"no prediction for id {min(missing)!r} ({len(missing)} in all)")
    for row_id, label in cells.items():
        if label not in LABELS:
            raise Malformed(f"{row_id} has the unknown label {label[:40]!r}; use one of {', '.join(LABELS)}")
    return cells


def accuracy(truth: dict[str, str], predictions: dict[str, str]) -> float:
    return sum(predictions[row_id] == label for row_id, label in truth.items()) / len(truth)


def run_evaluation() -> dict[str, dict[str, float | str | None]]:
    results: dict[str, dict[str, float | str | None]] = {}
    for instance in INSTANCES:
        truth = read_column(GROUND_TRUTH / instance / "labels.csv")
        try:
            results[instance] = {METRIC: accuracy(truth, read_predictions(instance, set(truth)))}
        except Malformed as problem:
            results[instance] = {METRIC: None, "error": str(problem)}
    return results


if __name__ == "__main__":
    print(json.dumps(run_evaluation(), indent=2))
