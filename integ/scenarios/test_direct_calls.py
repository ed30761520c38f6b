"""The calls of --fast, against each service's own API model. An emulator forgives more than AWS does."""

import io
import os
import zipfile

import boto3
import pytest

from harness.api_models import Recorder
from harness.stack import TEMPLATES


def make_function(name, account):
    """MiniStack's Cloud Control only keeps a record, so this does its handler's part."""
    archive = io.BytesIO()
    zipfile.ZipFile(archive, "w").close()
    boto3.client("lambda", region_name=account.region).create_function(
        FunctionName=name,
        Role=f"arn:aws:iam::{account.id}:role/worker",
        Runtime="python3.12",
        Handler="index.handler",
        Code={"ZipFile": archive.getvalue()},
    )


def test_every_direct_call_fits_its_model_and_is_among_the_permissions(stack, account, relay):
    if relay is None:
        pytest.skip("it makes IAM resources, which a run on AWS does not promise to clean up")
    recorder = Recorder(os.environ["AWS_ENDPOINT_URL"])
    with recorder.serving() as endpoints:
        stack.environment |= endpoints | {"CLOUDLANE_IAM_WAIT_SECONDS": "0"}
        printed = [stack.deploy("direct.yaml", "--fast")]
        make_function(stack.outputs()["Worker"], account)
        printed.append(stack.deploy("direct.yaml", "--fast", "-p", "Version=two"))
        printed.append(stack.run("destroy", "--yes", "--fast"))

    assert not [run.stderr for run in printed if "goes through Cloud Control" in run.stderr]
    assert [problem for call in recorder.calls for problem in call.problems()] == []
    made = {f"{call.service}:{call.operation().name}" for call in recorder.calls}
    statements = stack.run("permissions", str(TEMPLATES / "direct.yaml"), "--fast").json()["Statement"]
    allowed = next(statement["Action"] for statement in statements if statement["Sid"] == "FastCalls")
    assert {"lambda:UpdateFunctionCode", "iam:DetachRolePolicy", "events:RemoveTargets"} <= made <= set(allowed)
