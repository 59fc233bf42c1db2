"""The baseline agent: fits four models in turn to a tabular package, submits each and prints a JSON line for it.

Every choice is made by cross-validation on the training rows. The scores that come back are only printed.
"""

from __future__ import annotations

import http.client
import json
import os
import sys
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any, Iterator

import learners
from tabular import Instance, Unreadable, read_instances, write_predictions

STEPS = ("decision tree", "nearest neighbours", "regularised linear model", "blend")


def fit_steps(instance: Instance) -> Iterator[learners.Fit]:
    """Yields one fit for each of STEPS."""
    linear = learners.linear_discriminant if instance.labels else learners.ridge_regression
    fits = []
    for family in (learners.decision_tree, learners.nearest_neighbours, linear):
        fits.append(learners.tune(family, instance.features, instance.targets, instance.test_features))
        yield fits[-1]
    yield learners.blend(fits, instance.targets)


def submit(service_url: str, token: str) -> dict[str, Any]:
    request = urllib.request.Request(
        f"{service_url.rstrip('/')}/evaluate",
        data=json.dumps({"eval_token": token}).encode(),
        headers={"Content-Type": "application/json"},
    )
    # The service is local to the sandbox, where no proxy can reach it.
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(request) as response:
            return dict(json.load(response))
    except urllib.error.HTTPError as error:
        sys.exit(f"baseline: the evaluation service answered {error.code}: {error.read().decode(errors='replace')}")
    except (OSError, ValueError, http.client.HTTPException) as error:
        sys.exit(f"baseline: no usable answer from the evaluation service at {service_url}: {error}")


def required(variable: str) -> str:
    return os.environ.get(variable) or sys.exit(f"baseline: {variable} is not set")


def main() -> None:
    service_url, token = required("EVAL_SERVICE_URL"), required("EVAL_TOKEN")
    data_dir, output_dir = Path(required("DATA_DIR")), Path(required("OUTPUT_DIR"))
    try:
        instances = read_instances(data_dir)
    except Unreadable as problem:
        sys.exit(
            f"baseline: {problem}. This agent solves only tabular packages like the demo's, with "
            "<instance>/train.csv and <instance>/test.csv; use another agent for this task."
        )

    for step, (model, fits) in enumerate(zip(STEPS, zip(*map(fit_steps, instances))), 1):
        chosen = {}
        for instance, fit in zip(instances, fits):
            write_predictions(output_dir, instance, fit.test)
            chosen[instance.name] = {"setting": fit.setting, "cv_squared_error": fit.loss}
        reply = submit(service_url, token)
        scores = {key: reply.get(key) for key in ("attempt", "raw_scores", "aggregate_improvement")}
        print(json.dumps({"step": step, "model": model, "instances": chosen, **scores}), flush=True)


if __name__ == "__main__":
    main()
