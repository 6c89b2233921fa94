"""The live view's parts that need no graph and no browser."""

import json
import urllib.error
import urllib.request

import numpy as np
import pytest

from cggt_robot import messages
from cggt_robot.jobs.results import ClearResult, Outcome, PickResult
from cggt_robot.live_view.commands import Control, Controls
from cggt_robot.live_view.headline import Tone, headline, in_plain_words, of_result
from cggt_robot.live_view.picture import Picture
from cggt_robot.live_view.server import FROM_THE_PAGE, MOST_BYTES, LiveServer
from cggt_robot.status.codes import WHILE_HOLDING, Cause, Code
from cggt_robot.status.monitor import StatusMonitor
from cggt_robot.status.records import OK, ArmStatus
from cggt_robot.status.selections import Preview, SeenObject
from cggt_robot.viz import markers, meshes
from cggt_robot.viz.plan_lines import plan_lines
from policy_core.geometry.camera import D435I_COLOUR
from policy_core.geometry.region import Region
from policy_core.io.cell_camera import aimed
from policy_core.pick.request import Request
from policy_core.reasons import Reason

OWN = {FROM_THE_PAGE: "page"}
BOX = SeenObject(
    id=1,
    position=(0.5, 0.1, 0.02),
    size=(0.04, 0.04, 0.04),
    is_pickable=True,
    reason=None,
    point=(0.5, 0.1, 0.04),
    outline=Region.enclosing(np.array([(0.48, 0.08), (0.52, 0.08), (0.52, 0.12)]), 0, 0.04),
    is_selected=True,
)


@pytest.fixture
def served():
    done = []
    controls = Controls(lambda: done.append("stop"))
    controls.named["go"] = Control(done.append, lambda: "choose an object first")
    server = LiveServer(0, {"state": lambda: b"secret"}, controls.obey)
    yield server, done
    server.stop()


def ask(server, path, body=None, **headers):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return opener.open(urllib.request.Request(server.address + path, body, headers))


def test_the_server_answers_only_its_own_page(served):
    server, done = served
    assert "frame-ancestors 'none'" in ask(server, "/").headers["Content-Security-Policy"]
    assert ask(server, "/state", **OWN).read() == b"secret"
    for headers in ({}, OWN | {"Host": "elsewhere.invalid"}, OWN | {"Origin": "null"}):
        for path, body in (("/state", None), ("/command", b'{"name": "stop"}')):
            with pytest.raises(urllib.error.HTTPError, match="403"):
                ask(server, path, body, **headers)
    with pytest.raises(urllib.error.HTTPError, match="404"):
        ask(server, "/../server.py")
    assert done == []


def test_a_command_is_checked_again_as_it_comes(served):
    server, done = served

    def refusal(body):
        return json.load(ask(server, "/command", body, **OWN))["refusal"]

    assert refusal(b'{"name": "go"}') == "Choose an object first."
    assert "no command 'fly'" in refusal(b'{"name": "fly"}')
    for bad in (b"go", b'{"name": "go", "at": [2, 0]}', b'{"name": "go", "at": [NaN, 0]}'):
        assert refusal(bad).startswith("Not a command")
    with pytest.raises(urllib.error.HTTPError, match="400"):
        refusal(b" " * (MOST_BYTES + 1))
    assert (refusal(b'{"name": "stop"}'), done) == ("", ["stop"])


def test_a_port_that_is_taken_gives_way_to_the_next(served):
    port = int(served[0].address.rpartition(":")[2])
    second = LiveServer(port, {}, print)
    second.stop()
    assert int(second.address.rpartition(":")[2]) > port


@pytest.mark.parametrize("roll", [0, 20, 90, 170, -100])
def test_the_picture_is_upright_and_a_click_finds_the_point_that_it_shows(roll):
    lens, camera = D435I_COLOUR, aimed((1, 0.2, 0.6), (0.5, 0, 0), roll)
    depth = (camera.position[2] / -(lens.rays() @ camera.rotation[2])).astype("f4")
    rgb, point = np.zeros((*depth.shape, 3), "u1"), np.array([0.55, 0.08, 0])
    column, row = np.rint(lens.project(camera.inverse().apply(point))).astype(int)
    rgb[row, column] = 255
    picture = Picture(rgb, depth, lens, camera)
    [(foot, top)] = picture.shares_of_lines(np.array([[point, np.add(point, (0, 0, 0.1))]]))
    across, down = (top - foot) * picture.size
    assert -down > abs(across)
    drawn = np.argwhere(picture.upright(rgb)[..., 0])[0, ::-1] + 0.5
    assert drawn == pytest.approx(foot * picture.size, abs=0.6)
    assert picture.point_at(foot, -0.1) == pytest.approx(point, abs=0.004)
    assert Picture(rgb, 0 * depth, lens, camera).point_at(foot, 0) == pytest.approx(
        point, abs=0.004
    )


def test_the_plan_is_drawn_with_the_object_at_its_place_and_a_tilted_hand():
    level = (0.5, 0.1, 0.03, 0, np.sqrt(0.5), 0, np.sqrt(0.5))  # The fingers point along x.
    path, request = ((0.5, 0.1, 0.03), (0.6, -0.1, 0.03)), Request.of(BOX.point, (0.6, -0.1, 0))
    preview = Preview(objects=(BOX,), request=request, grasp=level, opening=0.08, path=path)
    lines = plan_lines(preview)
    assert np.ptp(lines["grasp"], axis=(0, 1)) == pytest.approx((0.078, 0, 0.08), abs=0.001)
    moved = lines["objects"] + (0.1, -0.2, 0)
    assert lines["place"][-len(moved) :] == pytest.approx(moved)
    carried = plan_lines(preview.model_copy(update={"stage": "carrying"}))
    shown = {each.ns for each in markers.plan_markers(carried).markers if each.action == each.ADD}
    assert shown == {"path", "place"}


def status_of(mode, **more):
    status, arm = StatusMonitor(), ArmStatus(mode=mode, **more)
    status.hear(messages.diagnostics(arm.name, OK, "", 0, **arm.values()))
    for name in ("depth", "policy", "watchdog"):
        status.hear(messages.diagnostics(f"cggt_{name}", OK, "", 0))
    return status


def test_the_headline_is_green_only_for_a_success_or_a_plan_and_names_the_next_button():
    chosen = Preview(request=Request.of(BOX.point))
    wide = chosen.model_copy(update={"doubt": Cause("too wide", Code.DOUBT, Reason.TOO_WIDE)})
    lifted = status_of("stopped", cause=Cause("lifted", Code.LIFTED), holding=True)
    heavy = status_of("stopped", cause=Cause(f"heavy. {WHILE_HOLDING}", Code.TOO_HEAVY))
    pushed = status_of("fault", cause=Cause("a push", Code.TOO_MUCH_FORCE))
    for status, preview, title, words, tone in (
        (status_of("ready"), Preview(), "Choose an object", "Click or tap", Tone.NEUTRAL),
        (status_of("ready"), chosen, "Ready", "Press Go", Tone.GOOD),
        (status_of("ready"), wide, "Cannot do that", "Too wide.", Tone.WARNING),
        (lifted, Preview(), "Lifted", "Press Put back", Tone.GOOD),
        (heavy, Preview(), "Stopped", "Heavy. Press Put back.", Tone.WARNING),
        (pushed, chosen, "Fault", "press Recover", Tone.FAULT),
        (StatusMonitor(), chosen, "No robot", "not running", Tone.FAULT),
    ):
        said = headline(status, preview, is_busy=False, ended=None)
        assert (said.title, words in said.sentence, said.tone) == (title, True, tone)


def test_a_job_that_falls_short_is_not_called_done():
    cause = Cause("doubt: the grasp was missed", Code.DOUBT, Reason.GAVE_UP)
    assert in_plain_words(cause) == "The grasp was missed."
    failed = PickResult(Outcome.FAILED, cause, False)
    for result in (failed, ClearResult((failed,), (), cause)):
        said = of_result(result, is_holding=False)
        assert said.title.startswith("Not") and "The grasp was missed." in said.sentence


@pytest.mark.parametrize(("robot", "folder"), [("fr3", "robots/fr3"), ("panda", "robot_arms/fer")])
def test_frankas_own_package_of_meshes_comes_first(robot, folder, tmp_path, monkeypatch):
    root = tmp_path / "share/franka_description/meshes"
    files = [root / folder / f"visual/link{number}.dae" for number in range(8)]
    files += [root / f"robot_ee/franka_hand_white/visual/{name}.dae" for name in ("hand", "finger")]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"/nowhere:{tmp_path}")
    assert [each.path for [each] in meshes.find_meshes(robot).values()] == [*files, files[-1]]
