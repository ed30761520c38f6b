"""MiniStack, a third-party AWS emulator, as a child process on loopback."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.waiting import wait_until

HOST = "127.0.0.1"


@contextmanager
def running(folder: Path) -> Iterator[str]:
    """Gives the emulator's address. Its log and its files go in `folder`."""
    port = _free_port()
    settings = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "TMPDIR": str(folder),
        "BIND_HOST": HOST,
        "MINISTACK_HOST": HOST,
        "GATEWAY_PORT": str(port),
        "SFTP_ENABLED": "0",
        "IOT_MTLS_ENABLED": "0",
        "AWS_EC2_METADATA_DISABLED": "true",
        # Given a Docker engine, MiniStack removes the containers that it takes for its own.
        "DOCKER_HOST": f"unix://{folder}/no-docker",
    }
    log_path = folder / "ministack.log"
    command = [sys.executable, "-m", "ministack"]
    with (
        log_path.open("wb") as log,
        subprocess.Popen(command, env=settings, cwd=folder, stdout=log, stderr=log) as process,
    ):
        try:
            wait_until(lambda: process.poll() is not None or _is_listening(port), "MiniStack to start")
            if process.returncode is not None:
                raise RuntimeError(f"MiniStack did not start:\n{log_path.read_text()}")
            yield f"http://{HOST}:{port}"
        finally:
            process.kill()


def environment(address: str) -> dict[str, str]:
    """The only AWS variables that a client of the emulator should see."""
    return {
        "AWS_ENDPOINT_URL": address,
        "AWS_DEFAULT_REGION": "eu-west-1",
        "AWS_ACCESS_KEY_ID": "emulated",
        "AWS_SECRET_ACCESS_KEY": "emulated",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_PROXY": HOST,
        "no_proxy": HOST,
    }


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
