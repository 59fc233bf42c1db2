"""Reads tabular instances and writes their predictions.

An instance is a folder with `train.csv` and `test.csv`. Both have an `id` column and the same features, and
`train.csv` has one more column, the target. A `target.json` beside them, as `task init` writes it, says whether to
predict a label, probabilities or a number. Without one, a target of numbers is a regression.
"""

from __future__ import annotations

import csv
import json
import math
import random
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from learners import Matrix, Vector

MIN_TRAINING_ROWS = 5
# The learners are plain Python, so larger tables are sampled.
MAX_TRAINING_ROWS = 2000
MAX_CATEGORIES = 12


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
    wants_probabilities: bool

    def columns(self) -> list[str]:
        return [f"p_{label}" for label in self.labels] if self.wants_probabilities else [self.target]

    def decode(self, prediction: Vector) -> list[str]:
        if self.wants_probabilities:
            return [repr(min(1.0, chance)) for chance in prediction]
        return [self.labels[prediction.index(max(prediction))] if self.labels else repr(prediction[0])]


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
    if len(train["id"]) > MAX_TRAINING_ROWS:
        kept = random.Random(0).sample(range(len(train["id"])), MAX_TRAINING_ROWS)
        train = {name: [column[row] for row in kept] for name, column in train.items()}
    cells = train[extra[0]]
    if len(cells) < MIN_TRAINING_ROWS:
        raise Unreadable(f"{train_path} has fewer than {MIN_TRAINING_ROWS} rows")
    if "" in cells:
        raise Unreadable(f"{train_path}: column {extra[0]} has an empty cell")

    predict, labels = read_target(folder / "target.json", cells)
    if labels:
        targets = [[float(cell == label) for label in labels] for cell in cells]
    else:
        targets = [[value] for value in numbers(cells, extra[0], train_path, 0.0)]
    features, test_features = (
        [list(row) for row in zip(*(each for name in names for each in encode(table[name], train[name], name, path)))]
        for table, path in ((train, train_path), (test, test_path))
    )
    wants_probabilities = predict == "probabilities"
    return Instance(folder.name, extra[0], labels, features, targets, test["id"], test_features, wants_probabilities)


def read_target(path: Path, cells: list[str]) -> tuple[str, list[str]]:
    """What is to be predicted, and the labels if it is a class."""
    if not path.exists():
        return ("number", []) if all(is_number(cell) for cell in cells) else ("label", sorted(set(cells)))
    try:
        target = json.loads(path.read_text(encoding="utf-8-sig"))
        predict, labels = str(target["predict"]), [str(label) for label in target["labels"]]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise Unreadable(f"{path} does not give predict and labels: {error!r}") from None
    if predict != "number" and not set(cells) <= set(labels):
        raise Unreadable(f"{path} lacks the label {min(set(cells) - set(labels))!r}")
    return predict, labels


def encode(cells: list[str], training: list[str], name: str, path: Path) -> Matrix:
    """Columns of numbers for a feature: itself with the mean in its gaps, or a flag for each of its common values."""
    known = [cell for cell in training if cell]
    if not all(is_number(cell) for cell in known):
        return [[float(cell == value) for cell in cells] for value, _ in Counter(known).most_common(MAX_CATEGORIES)]
    return [numbers(cells, name, path, sum(map(float, known)) / max(1, len(known)))]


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


def numbers(cells: list[str], name: str, path: Path, in_gaps: float) -> Vector:
    for cell in cells:
        if cell and not (is_number(cell) and math.isfinite(float(cell))):
            raise Unreadable(f"{path}: column {name} holds {cell!r}, which is not a finite number")
    return [float(cell) if cell else in_gaps for cell in cells]


def write_predictions(output_dir: Path, instance: Instance, predictions: Matrix) -> None:
    folder = output_dir / instance.name
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "predictions.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["id", *instance.columns()])
        writer.writerows([row_id, *instance.decode(row)] for row_id, row in zip(instance.test_ids, predictions))
