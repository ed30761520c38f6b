"""Waiting for something that another process does."""

import time
from collections.abc import Callable

# Only a hang should reach this, even on AWS.
PATIENCE_SECONDS = 300


def wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.1)
