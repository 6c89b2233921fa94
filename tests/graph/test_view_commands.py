"""`cggt-demo --idle` and `cggt-robot view`, as a user starts them."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect
from std_msgs.msg import String

from benchmarks.view_page import LAPTOP, PATIENCE_MS, PHONE, ViewPage
from cggt_robot import names
from cggt_robot.cli import main as cggt_robot
from cggt_robot.client.graph_client import GraphClient
from cggt_robot.messages import LATCHED
from cggt_robot.status.codes import Mode
from cggt_sim.processes import private_domain
from cggt_sim.status import CellStatus

DOMAIN = private_domain()
expect.set_options(PATIENCE_MS)


@contextlib.contextmanager
def serving(*command):
    """A command that prints the view's address, and ends cleanly."""
    words = [Path(sys.executable).with_name(command[0]), *map(str, command[1:]), "--port", "0"]
    environment = os.environ | {"ROS_DOMAIN_ID": str(DOMAIN)}
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield next(word for word in process.stdout.readline().split() if "http" in word)[:-1]
        finally:
            process.terminate()
        rest = process.stdout.read()
    assert process.returncode == 0
    assert (f"ROS_DOMAIN_ID={DOMAIN}" in rest and "faults/fault-*" in rest) == ("--idle" in words)


def test_a_tasks_policy_is_run_and_a_view_without_control_only_stops_it(
    browser, tmp_path, monkeypatch, capsys
):
    options = ("--checkpoint", "Lift", "--out", tmp_path, "--domain", DOMAIN)
    with (
        serving("cggt-robot", "view") as watching,
        serving("cggt-demo", "--idle", *options) as controlling,
        GraphClient(domain=DOMAIN) as client,
    ):
        assert watching != controlling
        watcher, phone = (ViewPage(browser, each, **PHONE) for each in (watching, controlling))
        watcher.says("Ready")
        watcher.press("Go", is_enabled=False)
        expect(watcher.page.locator("#note")).to_contain_text("--control")
        assert client.arm.mode is Mode.READY
        phone.press("Go")
        watcher.says("Running")
        watcher.press("Stop")
        phone.says("Stopped")

        monkeypatch.setenv("ROS_DOMAIN_ID", str(DOMAIN))
        assert cggt_robot(["record", "--seconds", "1", "--out", str(tmp_path / "bag")]) == 0
        assert cggt_robot(["record", "--last"]) == 0
        for bag in capsys.readouterr().out.splitlines():
            assert "/cggt/cell" in Path(bag, "metadata.yaml").read_text()
    phone.says("No connection")


@pytest.mark.slow
def test_the_objects_are_shuffled_and_the_camera_is_moved(browser, tmp_path):
    with (
        serving("cggt-demo", "--idle", "--out", tmp_path, "--domain", DOMAIN) as address,
        GraphClient(domain=DOMAIN) as client,
    ):
        client.watch(String, names.CELL, qos=LATCHED)
        view, target = ViewPage(browser, address, **LAPTOP), client.report(CellStatus).target
        cell = client.wait_for("the cell", lambda: client.latest.get(names.CELL), 30)
        view.says("Choose an object")
        view.unfold("Simulator")
        view.press("Shuffle the objects")
        client.wait_for("new places", lambda: client.report(CellStatus).target != target, 60)
        view.press("Move the camera")
        view.says("Moving the camera")
        view.says("Choose an object")
        assert client.latest[names.CELL] != cell
