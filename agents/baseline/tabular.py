"""Reads tabular instances and writes their predictions.

An instance is a folder with `train.csv` and `test.csv`. Both have an `id` column and the same numeric features, and
`train.csv` has one more column, the target. A target of numbers is a regression; any other is a classification.
"""

from __future__ import annotations

import csv
import math
from dataclasses import dataclass
from pathlib import Path

from learners import Matrix, Vector

MIN_TRAINING_ROWS = 5


class Unreadable(Exception):
    """The package does not have the layout that this agent understands."""


@dataclass(frozen=True)
class Instance:
    name: str
    target: str
    labels: list[str]  # Empty for a regression.
    features: Matrix
    targets: Matrix  # One-hot rows for a classification, one number a row for a regression.
    test_ids: list[str]
    test_features: Matrix

    def decode(self, prediction: Vector) -> str:
        return self.labels[prediction.index(max(prediction))] if self.labels else repr(prediction[0])


def read_instances(data_dir: Path) -> list[Instance]:
    folders = sorted(path for path in data_dir.glob("*") if path.is_dir() and not path.name.startswith("."))
    if not folders:
        raise Unreadable(f"{data_dir} holds no instance folder")
    return [read_instance(folder) for folder in folders]


def read_instance(folder: Path) -> Instance:
    train_path, test_path = folder / "train.csv", folder / "test.csv"
    train, test = read_columns(train_path), read_columns(test_path)
    extra = [name for name in train if name not in test]
    names = [name for name in train if name in test and name != "id"]
    if len(extra) != 1:
        raise Unreadable(f"{train_path} must have exactly one column that test.csv lacks, and it has {len(extra)}")
    if not names:
        raise Unreadable(f"{train_path} has no feature column")
    cells = train[extra[0]]
    if len(cells) < MIN_TRAINING_ROWS:
        raise Unreadable(f"{train_path} has fewer than {MIN_TRAINING_ROWS} rows")
    if "" in cells:
        raise Unreadable(f"{train_path}: column {extra[0]} has an empty cell")

    if all(is_number(cell) for cell in cells):
        labels = []
        targets = numbers(train, extra, train_path)
    else:
        labels = sorted(set(cells))
        targets = [[float(cell == label) for label in labels] for cell in cells]
    features, test_features = numbers(train, names, train_path), numbers(test, names, test_path)
    return Instance(folder.name, extra[0], labels, features, targets, test["id"], test_features)


def read_columns(path: Path) -> dict[str, list[str]]:
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            rows = [[cell.strip() for cell in row] for row in csv.reader(file) if row]
    except FileNotFoundError:
        raise Unreadable(f"{path} does not exist") from None
    except (OSError, UnicodeDecodeError, csv.Error) as error:
        raise Unreadable(f"{path} is not a readable CSV file: {error}") from None
    if len(rows) < 2 or "id" not in rows[0]:
        raise Unreadable(f"{path} needs a header with an id column, and at least one row")
    for number, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise Unreadable(f"{path}: row {number} has {len(row)} fields and the header has {len(rows[0])}")
    return {column[0]: list(column[1:]) for column in zip(*rows)}


def is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True


def numbers(columns: dict[str, list[str]], names: list[str], path: Path) -> Matrix:
    for name in names:
        for cell in columns[name]:
            if not (is_number(cell) and math.isfinite(float(cell))):
                raise Unreadable(f"{path}: column {name} holds {cell!r}, which is not a finite number")
    return [[float(cell) for cell in row] for row in zip(*(columns[name] for name in names))]


def write_predictions(output_dir: Path, instance: Instance, predictions: Matrix) -> None:
    folder = output_dir / instance.name
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "predictions.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["id", instance.target])
        writer.writerows(zip(instance.test_ids, map(instance.decode, predictions)))
