"""The calls of --fast, against each service's own API model. An emulator forgives more than AWS does."""

import os

import pytest

from harness.api_models import Recorder
from harness.stack import TEMPLATES


def test_every_direct_call_fits_its_model_and_is_among_the_permissions(stack, relay):
    if relay is None:
        pytest.skip("it makes IAM resources, which a run on AWS does not promise to clean up")
    recorder = Recorder(os.environ["AWS_ENDPOINT_URL"])
    with recorder.serving() as endpoints:
        stack.environment |= endpoints | {"CLOUDLANE_IAM_WAIT_SECONDS": "0"}
        printed = [stack.deploy("direct.yaml", "--fast", "-p", f"Version={version}") for version in ("one", "two")]
        printed.append(stack.run("destroy", "--yes", "--fast"))

    assert not [run.stderr for run in printed if "goes through Cloud Control" in run.stderr]
    assert [problem for call in recorder.calls for problem in call.problems()] == []
    made = {f"{call.service}:{call.operation().name}" for call in recorder.calls}
    statements = stack.run("permissions", str(TEMPLATES / "direct.yaml"), "--fast").json()["Statement"]
    allowed = next(statement["Action"] for statement in statements if statement["Sid"] == "FastCalls")
    assert {"lambda:UpdateFunctionCode", "iam:DetachRolePolicy", "events:RemoveTargets"} <= made <= set(allowed)
