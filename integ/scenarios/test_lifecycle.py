"""A stack from its first deploy to its destroy."""

from harness.account import BUCKET, PARAMETER
from harness.stack import Exit


def test_a_deploy_creates_and_records_what_the_template_declares(stack, account, state):
    stack.deploy("shop.yaml")

    assert account.read(BUCKET, f"{stack.name}-files") is not None
    assert account.value(stack.parameter("greeting")) == "hello"
    assert account.value(stack.parameter("files-pointer")) == f"s3://{stack.name}-files"
    assert account.value(stack.parameter("setting-pointer")) == stack.parameter("greeting")
    key = state.state_key(stack.name)
    assert key.startswith("team/")
    assert stack.parameter("greeting").encode() in state.read(key)


def test_outputs_follow_the_stack(stack):
    stack.deploy("shop.yaml")
    assert stack.outputs() == {"Bucket": f"{stack.name}-files", "Greeting": "hello"}

    stack.deploy("shop.yaml", "-p", "Greeting=welcome")
    assert stack.outputs()["Greeting"] == "welcome"


def test_an_unchanged_redeploy_touches_nothing(stack, account, state):
    stack.deploy("shop.yaml")
    key = state.state_key(stack.name)
    recorded = state.read(key)
    # Any update or replacement would undo this.
    account.set_value(stack.parameter("greeting"), "by hand")

    stack.plan("shop.yaml", "--check")
    stack.deploy("shop.yaml")

    assert account.value(stack.parameter("greeting")) == "by hand"
    assert state.read(key) == recorded


def test_an_update_changes_a_value_in_place(stack, account):
    stack.deploy("shop.yaml")
    assert stack.planned_actions("shop.yaml", "-p", "Greeting=welcome") == {"Setting": "update"}

    stack.deploy("shop.yaml", "-p", "Greeting=welcome")

    assert account.value(stack.parameter("greeting")) == "welcome"
    assert stack.planned_actions("shop.yaml") == {}


def test_a_replacement_moves_its_reader_and_deletes_the_old_resource(stack, account):
    rename = ("-p", "SettingName=motto")
    stack.deploy("shop.yaml")
    assert stack.planned_actions("shop.yaml", *rename) == {"Setting": "replace", "SettingPointer": "update"}

    stack.deploy("shop.yaml", *rename)

    assert account.value(stack.parameter("motto")) == "hello"
    assert account.value(stack.parameter("setting-pointer")) == stack.parameter("motto")
    assert account.value(stack.parameter("greeting")) is None


def test_a_bucket_is_replaced_only_by_force(stack, account):
    edits = ("-p", "BucketSuffix=moved", "-p", "Greeting=welcome")
    stack.deploy("shop.yaml")

    refusal = stack.deploy("shop.yaml", *edits, expect=Exit.REFUSED).stderr

    for word in ("STATEFUL_REPLACE_BLOCKED", "Files", "BucketName", "--force-stateful-recreation"):
        assert word in refusal
    assert account.read(BUCKET, f"{stack.name}-moved") is None
    assert account.value(stack.parameter("greeting")) == "hello"

    stack.deploy("shop.yaml", *edits, "--force-stateful-recreation")

    assert account.value(stack.parameter("files-pointer")) == f"s3://{stack.name}-moved"
    assert account.read(BUCKET, f"{stack.name}-moved") is not None
    assert account.read(BUCKET, f"{stack.name}-files") is None


def test_a_saved_plan_is_applied_later(stack, account):
    stack.deploy("shop.yaml")
    stack.plan("shop.yaml", "-p", "Greeting=planned", "--out", "saved.plan")
    assert account.value(stack.parameter("greeting")) == "hello"

    stack.start("deploy", "--plan", "saved.plan").finish()

    assert account.value(stack.parameter("greeting")) == "planned"


def test_a_stale_plan_is_refused(stack, account):
    stack.deploy("shop.yaml")
    stack.plan("shop.yaml", "-p", "Greeting=planned", "--out", "saved.plan")
    stack.deploy("shop.yaml", "-p", "Greeting=newer")

    stack.start("deploy", "--plan", "saved.plan").finish(Exit.REFUSED)

    assert account.value(stack.parameter("greeting")) == "newer"


def test_drift_is_reported_and_reverted(stack, account):
    stack.deploy("shop.yaml")
    stack.run("drift")
    account.set_value(stack.parameter("greeting"), "by hand")
    account.delete(PARAMETER, stack.parameter("files-pointer"))

    [report] = stack.run("drift", "--json", expect=Exit.DIFFERENT).json()["stacks"]

    drifted = {resource["logicalId"]: resource for resource in report["drifted"]}
    statuses = {name: resource["status"] for name, resource in drifted.items()}
    assert statuses == {"Setting": "modified", "FilesPointer": "deleted"}
    [difference] = drifted["Setting"]["properties"]
    assert (difference["path"], difference["expected"], difference["actual"]) == ("/Value", "hello", "by hand")

    stack.run("drift", "--revert", "--yes")

    assert account.value(stack.parameter("greeting")) == "hello"
    assert account.value(stack.parameter("files-pointer")) == f"s3://{stack.name}-files"
    stack.run("drift")


def test_a_destroy_leaves_nothing(stack, account, state):
    stack.deploy("shop.yaml")
    assert account.resources(stack.name)

    stack.run("destroy", "--yes")

    assert account.resources(stack.name) == set()
    assert state.keys(stack.name) == []
