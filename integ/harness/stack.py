"""One stack, driven through the binary as a user's script would."""

import json
import subprocess
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

from harness.waiting import PATIENCE_SECONDS

TEMPLATES = Path(__file__).resolve().parents[1] / "templates"


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    BAD_INPUT = 2
    REFUSED = 3
    LOCKED = 4
    DIFFERENT = 5


@dataclass(frozen=True)
class Printed:
    stdout: str
    stderr: str

    def json(self) -> Any:
        return json.loads(self.stdout)


class Run:
    def __init__(self, command: list[str], folder: Path, environment: dict[str, str]) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, encoding="utf-8"
        )

    def finish(self, expect: int = Exit.DONE) -> Printed:
        printed = Printed(*self.process.communicate(timeout=PATIENCE_SECONDS))
        if self.process.returncode != expect:
            outcome = f"exit {self.process.returncode}, not {expect}"
            raise AssertionError(f"{self.process.args!r}: {outcome}\n{printed.stdout}\n{printed.stderr}")
        return printed


class Stack:
    def __init__(self, name: str, binary: Path, folder: Path, environment: dict[str, str]) -> None:
        self.name = name
        self.folder = folder
        self.environment = environment
        self._binary = binary
        self._runs: list[Run] = []

    def parameter(self, leaf: str) -> str:
        """The name that the templates give to an SSM parameter."""
        return f"/{self.name}/{leaf}"

    def start(self, *arguments: str) -> Run:
        run = Run([str(self._binary), *arguments], self.folder, self.environment)
        self._runs.append(run)
        return run

    def run(self, *arguments: str, expect: Exit = Exit.DONE) -> Printed:
        return self.start(*arguments, "--stack", self.name).finish(expect)

    def start_deploy(self, template: str, *flags: str) -> Run:
        return self.start("deploy", str(TEMPLATES / template), "--stack", self.name, "--yes", *flags)

    def deploy(self, template: str, *flags: str, expect: Exit = Exit.DONE) -> Printed:
        return self.start_deploy(template, *flags).finish(expect)

    def plan(self, template: str, *flags: str, expect: Exit = Exit.DONE) -> Printed:
        return self.run("plan", str(TEMPLATES / template), *flags, expect=expect)

    def planned_actions(self, template: str, *flags: str) -> dict[str, str]:
        stacks = self.plan(template, "--json", *flags).json()["stacks"]
        return {change["logicalId"]: change["action"] for stack in stacks for change in stack["changes"]}

    def outputs(self) -> dict[str, str]:
        return dict(self.run("outputs", "--json").json())

    def kill_runs(self) -> None:
        for run in self._runs:
            with run.process as process:
                process.kill()
