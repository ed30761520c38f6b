#!/usr/bin/env python3
"""Rebuilds tests/data/api-models.json, against which the tests check the calls of a rollout.

    pip install -r scripts/requirements.txt
    python scripts/extract_api_models.py

The source is AWS's API models, as shipped in botocore (https://github.com/boto/botocore,
Apache-2.0). Only the operations below are kept, with the shapes that they reach and no prose.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from botocore.loaders import Loader

TARGET = Path(__file__).resolve().parents[1] / "tests" / "data" / "api-models.json"
OPERATIONS = {
    "autoscaling": ["CancelInstanceRefresh", "DescribeInstanceRefreshes", "StartInstanceRefresh"],
    "codedeploy": ["CreateDeployment", "GetDeployment", "ListDeployments", "StopDeployment"],
}
CONSTRAINTS = ("type", "required", "enum", "min", "max")

Model = dict[str, Any]


def reached(model: Model, name: str, seen: set[str]) -> Iterator[tuple[str, Model]]:
    if name in seen:
        return
    seen.add(name)
    shape = model["shapes"][name]
    kept = {key: shape[key] for key in CONSTRAINTS if key in shape}
    inner: list[str] = []
    if "members" in shape:
        kept["members"] = {member: reference["shape"] for member, reference in shape["members"].items()}
        inner += kept["members"].values()
    if "member" in shape:
        kept["member"] = shape["member"]["shape"]
        inner.append(kept["member"])
    yield name, kept
    for child in inner:
        yield from reached(model, child, seen)


def extract(service: str, names: list[str]) -> Model:
    model = Loader().load_service_model(service, "service-2")
    operations = {name: {end: model["operations"][name][end]["shape"] for end in ("input", "output")} for name in names}
    seen: set[str] = set()
    roots = [root for operation in operations.values() for root in operation.values()]
    shapes = {name: shape for root in roots for name, shape in reached(model, root, seen)}
    return {"version": model["metadata"]["apiVersion"], "operations": operations, "shapes": shapes}


def main() -> None:
    models = {service: extract(service, names) for service, names in OPERATIONS.items()}
    TARGET.write_text(json.dumps(models, separators=(",", ":"), sort_keys=True) + "\n")


if __name__ == "__main__":
    main()
