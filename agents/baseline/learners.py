"""Small learners and their cross-validation, in plain Python.

A target is always a vector: class probabilities, or one number. So one loss, the squared error, serves both kinds of
task. A model family fits all its hyperparameter settings in one call, since they share most of the work.
"""

from __future__ import annotations

import itertools
import math
import random
from dataclasses import dataclass
from operator import mul
from typing import Callable, Dict, Iterable, List, Sequence

Vector = List[float]
Matrix = List[Vector]
# (training features, training targets, rows to predict) -> predictions under each setting
Family = Callable[[Matrix, Matrix, Matrix], Dict[str, Matrix]]

FOLDS = 5
TREE_DEPTHS = (1, 2, 3)
MIN_LEAF_ROWS = 3
NEIGHBOUR_COUNTS = (1, 3, 5, 9, 15)
PENALTIES = (0.001, 0.01, 0.1, 1.0, 10.0)
BLEND_PARTS = 5


@dataclass(frozen=True)
class Fit:
    setting: str
    loss: float  # Of `held_out`.
    held_out: Matrix  # Each training row's prediction by a model that did not see it.
    test: Matrix


def dot(a: Iterable[float], b: Iterable[float]) -> float:
    return float(sum(map(mul, a, b)))


def mean(rows: Matrix) -> Vector:
    return [sum(column) / len(rows) for column in zip(*rows)]


def minus(a: Vector, b: Vector) -> Vector:
    return [p - q for p, q in zip(a, b)]


def mean_products(a: Matrix, b: Matrix) -> Matrix:
    """For every column of `b`, its mean product with every column of `a`."""
    columns = list(zip(*a))
    return [[dot(column, other) / len(a) for column in columns] for other in zip(*b)]


def solve_penalised(covariance: Matrix, penalty: float, right_sides: Matrix) -> Matrix:
    """Solves (covariance + penalty * I) w = b for each b. That matrix is positive definite, so needs no pivoting."""
    size = len(covariance)
    rows = [row + [side[i] for side in right_sides] for i, row in enumerate(covariance)]
    for i in range(size):
        rows[i][i] += penalty
    for i in range(size):
        pivot = [value / rows[i][i] for value in rows[i]]
        rows = [pivot if j == i else [v - row[i] * p for v, p in zip(row, pivot)] for j, row in enumerate(rows)]
    return [list(column) for column in zip(*rows)][size:]


def standardise(x: Matrix, queries: Matrix) -> tuple[Matrix, Matrix]:
    """Gives both the scale on which the columns of `x` have mean 0 and variance 1."""
    centre = mean(x)
    spread = [math.sqrt(variance) or 1.0 for variance in mean([[v * v for v in minus(row, centre)] for row in x])]
    scaled = [[(v - c) / s for v, c, s in zip(row, centre, spread)] for row in x + queries]
    return scaled[: len(x)], scaled[len(x) :]


class Tree:
    """A regression tree. On one-hot targets its squared-error splits are the Gini splits."""

    def __init__(self, x: Matrix, y: Matrix, depth: int) -> None:
        self.value = mean(y)
        self.children: list[Tree] = []
        split = best_split(x, [minus(row, self.value) for row in y]) if depth else None
        if split:
            self.feature, self.threshold = split
            for side in (False, True):
                kept = [i for i, row in enumerate(x) if (row[self.feature] > self.threshold) == side]
                self.children.append(Tree([x[i] for i in kept], [y[i] for i in kept], depth - 1))

    def predict(self, row: Vector, depth: int) -> Vector:
        if not depth or not self.children:
            return self.value
        return self.children[row[self.feature] > self.threshold].predict(row, depth - 1)


def best_split(x: Matrix, residuals: Matrix) -> tuple[int, float] | None:
    """The feature and threshold that remove the most squared error, if any does."""
    count = len(x)
    best, best_gain = None, 1e-12
    for feature, values in enumerate(zip(*x)):
        order = sorted(range(count), key=values.__getitem__)
        # Residuals sum to zero, so the sums on the left of a cut give those on its right.
        left_sums = list(zip(*(itertools.accumulate(column) for column in zip(*(residuals[i] for i in order)))))
        for left in range(MIN_LEAF_ROWS, count - MIN_LEAF_ROWS + 1):
            low, high = values[order[left - 1]], values[order[left]]
            gain = math.hypot(*left_sums[left - 1]) ** 2 * count / (left * (count - left))
            if gain > best_gain and low < (low + high) / 2 < high:
                best, best_gain = (feature, (low + high) / 2), gain
    return best


def decision_tree(x: Matrix, y: Matrix, queries: Matrix) -> dict[str, Matrix]:
    tree = Tree(x, y, max(TREE_DEPTHS))
    return {f"depth={depth}": [tree.predict(row, depth) for row in queries] for depth in TREE_DEPTHS}


def nearest_neighbours(x: Matrix, y: Matrix, queries: Matrix) -> dict[str, Matrix]:
    distances = ([math.dist(row, query) for row in x] for query in queries)
    ranked = [sorted(range(len(x)), key=row.__getitem__) for row in distances]
    return {f"k={k}": [mean([y[i] for i in order[:k]]) for order in ranked] for k in NEIGHBOUR_COUNTS}


def ridge_regression(x: Matrix, y: Matrix, queries: Matrix) -> dict[str, Matrix]:
    covariance, cross, intercepts = mean_products(x, x), mean_products(x, y), mean(y)
    predictions = {}
    for penalty in PENALTIES:
        weights = solve_penalised(covariance, penalty, cross)
        predictions[f"penalty={penalty}"] = [[b + dot(w, row) for w, b in zip(weights, intercepts)] for row in queries]
    return predictions


def linear_discriminant(x: Matrix, y: Matrix, queries: Matrix) -> dict[str, Matrix]:
    """Gaussian classes with one shared, regularised covariance."""
    priors = mean(y)
    centres = [[value / (prior or 1.0) for value in row] for row, prior in zip(mean_products(x, y), priors)]
    residuals = [minus(row, centres[target.index(1.0)]) for row, target in zip(x, y)]
    covariance = mean_products(residuals, residuals)
    log_priors = [math.log(prior) if prior else -math.inf for prior in priors]  # A fold can lack a rare class.
    predictions = {}
    for penalty in PENALTIES:
        weights = solve_penalised(covariance, penalty, centres)
        biases = [log_prior - dot(w, centre) / 2 for log_prior, w, centre in zip(log_priors, weights, centres)]
        scores = ([b + dot(w, row) for w, b in zip(weights, biases)] for row in queries)
        predictions[f"penalty={penalty}"] = [softmax(row) for row in scores]
    return predictions


def softmax(scores: Vector) -> Vector:
    odds = [math.exp(score - max(scores)) for score in scores]
    return [value / sum(odds) for value in odds]


def squared_error(predictions: Matrix, y: Matrix) -> float:
    return sum(math.dist(a, b) ** 2 for a, b in zip(predictions, y)) / len(y)


def tune(family: Family, x: Matrix, y: Matrix, test: Matrix) -> Fit:
    """Picks the family's setting by cross-validation, then fits it to all training rows."""

    def fit(rows: Sequence[int], queries: Matrix) -> dict[str, Matrix]:
        scaled, scaled_queries = standardise([x[i] for i in rows], queries)
        return family(scaled, [y[i] for i in rows], scaled_queries)

    order = random.Random(0).sample(range(len(x)), len(x))
    by_row: dict[str, dict[int, Vector]] = {}
    for fold in range(FOLDS):
        held = order[fold::FOLDS]
        for setting, predictions in fit(sorted(set(order) - set(held)), [x[i] for i in held]).items():
            by_row.setdefault(setting, {}).update(zip(held, predictions))
    held_out = {setting: [rows[i] for i in range(len(x))] for setting, rows in by_row.items()}
    best = min(held_out, key=lambda setting: squared_error(held_out[setting], y))
    return Fit(best, squared_error(held_out[best], y), held_out[best], fit(order, test)[best])


def blend(fits: list[Fit], y: Matrix) -> Fit:
    """The weighted mean of earlier fits whose held-out predictions have the least error."""

    def mix(weights: Vector, predictions: list[Matrix]) -> Matrix:
        return [[dot(weights, values) for values in zip(*rows)] for rows in zip(*predictions)]

    held_out = [fit.held_out for fit in fits]
    shares = itertools.product(range(BLEND_PARTS + 1), repeat=len(fits))
    grid = [[part / BLEND_PARTS for part in parts] for parts in shares if sum(parts) == BLEND_PARTS]
    best = min(grid, key=lambda weights: squared_error(mix(weights, held_out), y))
    mixed = mix(best, held_out)
    return Fit(f"weights={best}", squared_error(mixed, y), mixed, mix(best, [fit.test for fit in fits]))
