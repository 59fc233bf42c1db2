#!/usr/bin/env python3
"""Regenerates the data files of the demo packages, and the reference values that are computed from them."""

from __future__ import annotations

import argparse
import csv
import json
import math
import random
from pathlib import Path
from typing import List

SEED = 0
TEST_SHARE = 0.3

WINE_COLUMNS = [
    "alcohol",
    "malic_acid",
    "ash",
    "ash_alkalinity",
    "magnesium",
    "total_phenols",
    "flavanoids",
    "nonflavanoid_phenols",
    "proanthocyanins",
    "colour_intensity",
    "hue",
    "od280_od315",
    "proline",
    "cultivar",
]
NUCLEUS_TRAITS = [
    "radius",
    "texture",
    "perimeter",
    "area",
    "smoothness",
    "compactness",
    "concavity",
    "concave_points",
    "symmetry",
    "fractal_dimension",
]
CYTOLOGY_COLUMNS = [f"{trait}_{kind}" for kind in ("mean", "se", "worst") for trait in NUCLEUS_TRAITS] + ["diagnosis"]
IRIS_COLUMNS = ["sepal_length", "sepal_width", "petal_length", "petal_width"]

Rows = List[List[str]]


def read_classes(path: Path) -> dict[str, Rows]:
    """Groups a scikit-learn table by class. Its first line is two counts and the class names; rows end in an index."""
    with path.open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    return {name: [row[:-1] for row in rows if int(row[-1]) == index] for index, name in enumerate(header[2:])}


def labelled(classes: dict[str, Rows]) -> list[Rows]:
    return [[[*row, name] for row in rows] for name, rows in classes.items()]


def write_table(path: Path, header: list[str], rows: Rows) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def write_instance(package: Path, instance: str, columns: list[str], strata: list[Rows]) -> tuple[Rows, Rows]:
    """Holds out the same share of every stratum, writes the three files and returns the training and test rows."""
    generator = random.Random(f"{SEED}:{instance}")
    train: Rows = []
    test: Rows = []
    for stratum in strata:
        shuffled = generator.sample(stratum, len(stratum))
        held_out = round(len(stratum) * TEST_SHARE)
        test += shuffled[:held_out]
        train += shuffled[held_out:]
    # Ids are given after the shuffle: the source files are sorted or clustered by class.
    generator.shuffle(train)
    generator.shuffle(test)
    train_rows = [[f"train_{number:03}", *row] for number, row in enumerate(train, 1)]
    test_rows = [[f"test_{number:03}", *row] for number, row in enumerate(test, 1)]

    data = package / "problem" / "data" / instance
    truth = package / "evaluation" / "ground_truth" / instance
    write_table(data / "train.csv", ["id", *columns], train_rows)
    write_table(data / "test.csv", ["id", *columns[:-1]], [row[:-1] for row in test_rows])
    write_table(truth / "labels.csv", ["id", columns[-1]], [[row[0], row[-1]] for row in test_rows])
    print(f"{package.name}/{instance}: {len(train)} training rows, {len(test)} test rows")
    return train, test


def straight_line_rmse(train: Rows, test: Rows) -> float:
    """The test error of the least-squares line of petal width on petal length, the last two columns."""
    points = [(float(row[-2]), float(row[-1])) for row in train]
    mean_x, mean_y = (sum(values) / len(points) for values in zip(*points))
    slope = sum((x - mean_x) * (y - mean_y) for x, y in points) / sum((x - mean_x) ** 2 for x, _ in points)
    errors = [mean_y + slope * (float(row[-2]) - mean_x) - float(row[-1]) for row in test]
    return math.sqrt(sum(error**2 for error in errors) / len(errors))


def write_iris(package: Path, species: dict[str, Rows]) -> None:
    path = package / "metadata.json"
    metadata = json.loads(path.read_text(encoding="utf-8"))
    for entry in metadata["performance_entries"]:
        name = entry["dataset_name"]
        train, test = write_instance(package, name, IRIS_COLUMNS, [species[name]])
        entry["metrics"][0]["sota_score"][0]["value"] = f"{straight_line_rmse(train, test):.4f}"
    path.write_text(json.dumps(metadata, indent=2) + "\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the folder sklearn/datasets/data of scikit-learn")
    source: Path = parser.parse_args().source
    try:
        wine, cytology, iris = (read_classes(source / f"{name}.csv") for name in ("wine_data", "breast_cancer", "iris"))
    except OSError as error:
        parser.error(f"cannot read {error.filename}: {error.strerror}")

    demo = Path(__file__).resolve().parent.parent / "task-set" / "demo"
    cultivars = dict(zip("ABC", wine.values()))
    write_instance(demo / "demo-wine-cultivar", "wines", WINE_COLUMNS, labelled(cultivars))
    write_instance(demo / "demo-breast-cytology", "aspirates", CYTOLOGY_COLUMNS, labelled(cytology))
    write_iris(demo / "demo-iris-petal-width", iris)


if __name__ == "__main__":
    main()
