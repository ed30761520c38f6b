import os
import shutil
import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import pytest

from harness import emulator
from harness.account import Account, StateBucket, unique_name
from harness.relay import Relay
from harness.stack import Stack

NOTICE = """\
Playing against AWS account {account.id} in {account.region}.
This creates SSM parameters, S3 buckets and one secret, all with cloudlane-integ- in their names,
for well under a cent. It also makes cloudlane's default state bucket, unless you have one.
Everything that it makes is deleted afterwards, even after a failure or one Ctrl-C."""


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--aws", action="store_true", help="play against your own AWS account, and clean up")


def pytest_configure() -> None:
    # pytest tears fixtures down after Ctrl-C, and a cancelled job should get the same.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def pytest_report_collectionfinish(config: pytest.Config) -> list[str]:
    return NOTICE.format(account=Account()).splitlines() if config.getoption("aws") else []


@pytest.fixture(scope="session")
def binary() -> Path:
    named = os.environ.get("CLOUDLANE", "")
    found = shutil.which(named)
    if found is None:
        pytest.exit(f"CLOUDLANE is {named!r}, which is not a program", returncode=2)
    return Path(found).resolve()


@pytest.fixture(scope="session")
def relay(pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Relay | None]:
    """Starts the emulator and points this process and its children at it, unless playing on AWS."""
    if pytestconfig.getoption("aws"):
        yield None
        return
    with emulator.running(tmp_path_factory.mktemp("emulator")) as address, pytest.MonkeyPatch.context() as patch:
        relay = Relay(address)
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in emulator.environment(address).items():
            patch.setenv(name, value)
        patch.setenv("AWS_ENDPOINT_URL_CLOUDCONTROL", relay.address)
        with relay.serving():
            yield relay


@pytest.fixture(scope="session")
def account(relay: Relay | None) -> Account:
    return Account()


@pytest.fixture
def holding(relay: Relay | None) -> Callable[[str], AbstractContextManager[object]]:
    """Keeps a deploy from getting past the named resource. AWS is slow enough by itself."""
    return nullcontext if relay is None else relay.holding


@pytest.fixture
def state(account: Account) -> Iterator[StateBucket]:
    bucket = StateBucket(account, unique_name())
    try:
        bucket.create()
        yield bucket
    finally:
        bucket.remove(keys_with="")


@pytest.fixture
def stack(binary: Path, account: Account, state: StateBucket, tmp_path: Path) -> Iterator[Stack]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("CLOUDLANE_")}
    settings = {
        "CLOUDLANE_STATE": f"s3://{state.name}/team",
        # The clean-up must look in the region that was deployed to.
        "AWS_REGION": account.region,
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "NO_COLOR": "1",
    }
    stack = Stack(unique_name(), binary, tmp_path, inherited | settings)
    yield stack
    stack.kill_runs()
    account.sweep(stack.name)


@pytest.fixture
def default_bucket(account: Account, stack: Stack) -> Iterator[StateBucket]:
    bucket = StateBucket(account, f"cloudlane-state-{account.id}-{account.region}")
    if bucket.exists():
        pytest.skip(f"s3://{bucket.name} exists already, and is left alone")
    del stack.environment["CLOUDLANE_STATE"]
    yield bucket
    stack.kill_runs()
    bucket.remove(keys_with=stack.name)
