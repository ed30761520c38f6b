"""Rivals, kills and damage."""

import signal
import socket

import pytest

from harness.stack import Exit
from harness.waiting import wait_until

LINKS = [f"link-{number}" for number in range(1, 7)]


def interrupt_deploy(stack, account, holding, interruption):
    second = stack.parameter(LINKS[1])
    with holding(second):
        run = stack.start_deploy("chain.yaml")
        wait_until(lambda: account.value(second) is not None or run.process.poll() is not None, second)
        run.process.send_signal(interruption)
    assert account.value(second) is not None, run.finish()
    assert account.value(stack.parameter(LINKS[-1])) is None, "the deploy ended before it could be interrupted"
    return run


def assert_chain_is_whole(stack, account):
    names = [stack.parameter(link) for link in LINKS]
    assert [account.value(name) for name in names] == ["start", *names[:-1]]
    stack.plan("chain.yaml", "--check")


def test_a_second_run_is_locked_out(stack, account, holding):
    first = interrupt_deploy(stack, account, holding, signal.SIGSTOP)

    refusal = stack.deploy("chain.yaml", expect=Exit.LOCKED).stderr
    stack.run("destroy", "--yes", expect=Exit.LOCKED)

    assert socket.gethostname() in refusal
    first.process.send_signal(signal.SIGCONT)
    first.finish()
    assert_chain_is_whole(stack, account)


def test_a_killed_deploy_is_finished_by_the_next(stack, account, holding):
    interrupt_deploy(stack, account, holding, signal.SIGKILL).finish(-signal.SIGKILL)

    stack.deploy("chain.yaml")

    assert_chain_is_whole(stack, account)


def test_a_destroy_finds_what_a_killed_deploy_created(stack, account, holding):
    interrupt_deploy(stack, account, holding, signal.SIGKILL).finish(-signal.SIGKILL)

    stack.run("destroy", "--yes")

    assert account.resources(stack.name) == set()


@pytest.mark.parametrize(
    "damage", [lambda good: good[:-40], lambda _: b"", lambda _: b"{}"], ids=["cut", "empty", "bare"]
)
def test_damaged_state_stops_a_run_until_it_is_put_back(stack, account, state, damage):
    stack.deploy("shop.yaml")
    key = state.state_key(stack.name)
    good = state.read(key)
    state.write(key, damage(good))

    refusal = stack.deploy("shop.yaml", "-p", "Greeting=welcome", expect=Exit.FAILED).stderr
    stack.run("destroy", "--yes", expect=Exit.FAILED)

    assert f"s3://{state.name}/{key}" in refusal
    assert state.read(key) == damage(good)
    assert account.value(stack.parameter("greeting")) == "hello"

    state.write(key, good)
    stack.deploy("shop.yaml", "-p", "Greeting=welcome")
    assert account.value(stack.parameter("greeting")) == "welcome"
