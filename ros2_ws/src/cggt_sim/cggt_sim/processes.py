"""Runs a graph's nodes as child processes, without `ros2 launch`, and leaves none behind."""

from __future__ import annotations

import ctypes
import json
import os
import secrets
import signal
import subprocess
import sys
import time
from collections.abc import Collection
from pathlib import Path
from typing import Self

from cggt_robot.launching.graph import NodeSpec, network_environment
from cggt_robot.status.records import ArmStatus
from policy_core.errors import CggtError

_SET_PARENT_DEATH_SIGNAL = 1
_GRACE_SECONDS = 5.0
_prctl = ctypes.CDLL(None).prctl


def private_domain() -> int:
    """A ROS domain other than the user's own, where a real arm may be listening."""
    own = os.environ.get("ROS_DOMAIN_ID", "0")
    return secrets.choice([domain for domain in range(20, 100) if str(domain) != own])


class RunningGraph:
    def __init__(self, nodes: list[NodeSpec], logs: Path, domain: int, namespace: str = "") -> None:
        self._logs, self._namespace = logs, namespace
        self._environment = os.environ | network_environment(is_open=False)
        self._environment |= {
            "ROS_DOMAIN_ID": str(domain),
            "ROS_LOG_DIR": str(logs),
            "OMP_NUM_THREADS": "1",
        }
        self._environment["OPENBLAS_NUM_THREADS"] = "1"
        self.nodes = {node.name: node for node in nodes}
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        self._logs.mkdir(parents=True, exist_ok=True)
        try:
            for name in self.nodes:
                self.start(name)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.end(list(self.processes))

    def end(self, names: Collection[str]) -> None:
        """The arm ends first, while its robot is still there to be stopped."""
        for is_arm in (True, False):
            group = [self.processes[name] for name in names if (name == ArmStatus.name) == is_arm]
            for process in group:
                process.terminate()
            deadline = time.monotonic() + _GRACE_SECONDS
            for process in group:
                try:
                    process.wait(max(0, deadline - time.monotonic()))
                except subprocess.TimeoutExpired:
                    process.kill()
                    process.wait()

    def start(self, name: str) -> None:
        node, parameters = self.nodes[name], self._logs / f"{name}.yaml"
        parameters.write_text(
            json.dumps({"/**": {"ros__parameters": node.parameters}}, ensure_ascii=False)
        )
        command = [
            sys.executable,
            "-m",
            node.module,
            "--ros-args",
            "--params-file",
            str(parameters),
        ]
        with self._log(name).open("wb") as log:
            self.processes[name] = subprocess.Popen(
                [*command, "-r", f"__ns:=/{self._namespace}"],
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=0,
                preexec_fn=lambda: _prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGTERM),
            )

    def check(self) -> None:
        """Raise if a node has ended."""
        for name, process in self.processes.items():
            if process.poll() is not None:
                last = self._log(name).read_text(errors="replace").strip().rpartition("\n")[2]
                cause = last.removeprefix("error: ")
                raise CggtError(
                    f"{name} ended with status {process.returncode}: {cause} "
                    f"(see {self._log(name)})"
                )

    def _log(self, name: str) -> Path:
        return self._logs / f"{name}.log"
