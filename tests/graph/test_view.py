"""`cggt-demo --idle`, operated from Chromium. The tests follow one another."""

import contextlib
import functools
import http.server
import io
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from std_msgs.msg import String

from benchmarks.view import CHROMIUM, click_on, open_view
from cggt_robot import messages, names
from cggt_robot.cli import main as cggt_robot
from cggt_robot.client.graph_client import GraphClient
from cggt_robot.messages import LATCHED
from cggt_robot.status.codes import Mode
from cggt_sim.processes import private_domain
from cggt_sim.status import CellStatus
from policy_core.io.cell import Cell
from sim_training.cli import main as cggt

DOMAIN, PATIENCE = private_domain(), 120
CAMERA = [[0, 0.707, -0.707, 1.15], [1, 0, 0, 0], [0, -0.707, -0.707, 0.65], [0, 0, 0, 1]]
expect.set_options(PATIENCE * 1000)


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
    assert process.returncode == 0


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("idle")


@pytest.fixture(scope="module")
def address(out):
    cameras = out / "cameras.json"
    cameras.write_text(json.dumps([CAMERA, np.add(CAMERA, np.eye(4, k=3) / 10).tolist()]))
    options = ("--out", out, "--domain", DOMAIN, "--cameras", cameras, "--things", "box:40x55x70")
    with serving("cggt-demo", "--idle", *options) as address:
        yield address


@pytest.fixture(scope="module")
def client(address):
    with GraphClient(domain=DOMAIN) as client:
        client.watch(PoseStamped, names.EE_POSE)
        client.watch(String, names.CELL, qos=LATCHED)
        client.wait_for("the graph", lambda: len(client.latest) == 2 and cell_says(client), 30)
        yield client


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright, playwright.chromium.launch(**CHROMIUM) as browser:
        yield browser


@pytest.fixture(scope="module")
def page(browser, address):
    return open_view(browser, address, 900, 400)


def cell_says(client):
    return client.report(CellStatus, 30)


def press(page, name):
    page.get_by_role("button", name=name).click()


def select_the_target(page, client):
    cell = Cell.from_json(client.latest[names.CELL].data, "the graph")
    click_on(page, cell, cell_says(client).target)


def height_after(client, seconds):
    until = cell_says(client).stamp + seconds * 1e9
    client.wait_for("the clock", lambda: cell_says(client).stamp > until, PATIENCE)
    return messages.to_pose(client.latest[names.EE_POSE]).position[2]


def test_the_scene_is_drawn_and_start_waits_for_a_click(page, client):
    expect(page.get_by_role("button", name="Start")).to_be_disabled()
    expect(page.locator("#cause")).to_contain_text("nothing is selected")
    expect(page.get_by_text("there is no fault")).to_be_visible()
    select_the_target(page, client)
    expect(page.locator("#cause")).to_have_text("The arm is home, and can start.")
    scene = Image.open(io.BytesIO(page.screenshot())).convert("RGB").crop((0, 35, 240, 200))
    assert (np.asarray(scene).min(2) > 180).mean() > 0.1  # The table's cloud, on a dark ground.


def test_another_site_can_neither_read_nor_command(browser, address, client, tmp_path):
    (tmp_path / "index.html").write_text(f'<iframe src="{address}"></iframe>')
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with (
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), files) as site,
        browser.new_page() as page,
    ):
        threading.Thread(target=site.serve_forever).start()
        page.goto(f"http://localhost:{site.server_port}")
        site.shutdown()
        outcomes = page.evaluate(
            """(address) => Promise.all([
                new Promise((end) => Object.assign(
                    new WebSocket(address.replace("http", "ws"), "viser-v1.1.1"),
                    { onopen: () => end("opened"), onerror: () => end("refused") })),
                fetch(address + "/state", { headers: { "X-Cggt": "bar" } })
                    .then(() => "read", () => "refused"),
            ])""",
            address,
        )
        assert outcomes == ["refused", "refused"]
        assert not page.frames[1].locator("#stop").count()
    assert client.arm.mode == Mode.READY


def test_a_view_without_control_moves_nothing_and_still_stops(browser, page, client):
    with serving("cggt-robot", "view") as address, open_view(browser, address, 700, 300) as watcher:
        expect(watcher.get_by_text("only watches and stops")).to_be_visible()
        for name in ("Home", "Start", "Recover", "Disarm"):
            expect(watcher.get_by_role("button", name=name)).to_be_disabled()
        watcher.mouse.click(150, 200)
        expect(watcher.locator("#note")).to_contain_text("--control")
        assert client.arm.mode == Mode.READY
        press(page, "Start")
        client.wait_for("the start", lambda: client.arm.mode == Mode.RUNNING, PATIENCE)
        press(watcher, "Stop")
        expect(page.locator("#cause")).to_contain_text("Stopped on request")
    assert height_after(client, 0.3) == pytest.approx(height_after(client, 0.3), abs=0.001)


def test_a_fault_is_shown_saved_explained_and_recovered(page, client, out):
    press(page, "Home")
    press(page, "Start")
    expect(page.locator("#mode")).to_have_text("running")
    press(page, "Inject it")
    expect(page.locator("#cause")).to_contain_text("frozen")
    expect(page.get_by_text("recover from the fault first")).to_have_count(3)
    press(page, "Clear it")
    press(page, "Recover")
    expect(page.locator("#mode")).to_have_text("stopped")
    press(page, "Home")
    [bag] = client.wait_for("the recording", lambda: list(out.glob("faults/fault-*")), PATIENCE)
    assert cggt(["inspect", "Pick", "--trial", str(bag), "--out", str(out / "fault.html")]) == 0
    with page.context.browser.new_page() as explained:
        errors = []
        explained.on("pageerror", errors.append)
        explained.goto((out / "fault.html").as_uri())
        expect(explained.locator(".explanation")).to_contain_text("frozen")
        assert explained.locator(".actions polyline").count() == 7 and not errors
        assert explained.locator(".forces polyline, .modes rect").count() >= 3


def test_start_lifts_the_object_that_was_clicked(page, client):
    press(page, "Start")
    expect(page.locator("#mode")).to_have_text("running")
    page.close()
    client.wait_for("the lift", lambda: cell_says(client).success, 5 * PATIENCE)


def test_record_takes_what_comes_or_what_has_been(client, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("ROS_DOMAIN_ID", str(DOMAIN))
    assert cggt_robot(["record", "--seconds", "1", "--out", str(tmp_path / "bag")]) == 0
    assert cggt_robot(["record", "--last"]) == 0
    for bag in capsys.readouterr().out.splitlines():
        assert "/cggt/cell" in Path(bag, "metadata.yaml").read_text()


@pytest.mark.slow
def test_the_objects_are_shuffled_the_camera_moved_and_a_dead_one_shown(browser, address, client):
    with open_view(browser, address, 900, 400) as page:
        target, cell = cell_says(client).target, client.latest[names.CELL]
        press(page, "Home")
        press(page, "Shuffle the objects")
        client.wait_for("new places", lambda: cell_says(client).target != target, PATIENCE)
        press(page, "Move the camera")
        expect(page.locator("#mode")).to_have_text("no graph")
        expect(page.locator("#mode")).to_have_text("ready")
        assert client.latest[names.CELL] != cell
        page.get_by_role("combobox").or_(page.get_by_role("textbox")).last.click()
        page.get_by_role("option", name="dead_camera").click()
        press(page, "Inject it")
        expect(page.locator("#note")).to_contain_text("No picture")
