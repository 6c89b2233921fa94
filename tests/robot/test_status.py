import numpy as np
import pytest

from cggt_robot import messages, names
from cggt_robot.status.monitor import StatusMonitor
from cggt_robot.status.records import OK, WARN
from cggt_robot.viz import outlines
from cggt_robot.viz.cloud import cloud_of, first_hit


@pytest.fixture
def graph():
    now = [0.0]
    status = StatusMonitor(lambda: now[0])

    def report(mode, cause="", waiting="", others=("depth", "policy", "watchdog"), after=0, **more):
        now[0] += after
        arm = {"mode": mode, "cause": cause, "waiting": waiting, "dry_run": False} | more
        for name, values in [("arm", arm)] * bool(mode) + [(name, {}) for name in others]:
            status.hear(messages.diagnostics(f"cggt_{name}", OK, "<b>", 0, **values))
        return status

    return report


@pytest.mark.parametrize(
    ("mode", "possible"),
    [
        ("disarmed", "home"),
        ("homing", "disarm"),
        ("ready", "home start disarm"),
        ("running", "disarm"),
        ("stopped", "home disarm"),
        ("fault", "recover disarm"),
        (None, ""),
    ],
)
def test_only_what_can_work_is_offered(graph, mode, possible):
    status, commands = graph(mode), ("home", "start", "recover", "disarm")
    assert [each for each in commands if not status.why_not(f"cggt/{each}")] == possible.split()


def test_an_object_in_the_hand_and_a_cause_that_lasts_change_what_is_offered(graph):
    status = graph("stopped", "lifted", cause_code="lifted", holding=True)
    assert status.explain().startswith("The object is lifted. The hand holds an object.")
    assert (status.why_not(names.PUT_BACK), status.why_not(names.HOME)) == (None, None)
    assert graph("stopped").why_not(names.PUT_BACK) == "the hand holds nothing"
    assert graph("fault", lasting_cause="frozen").why_not(names.RECOVER) == "frozen"


def test_causes_doubts_and_silence_are_put_in_words(graph):
    assert graph("fault", "a push").explain().startswith("A push. The arm is holding")
    assert (
        graph("disarmed", waiting="the user stop is pressed")
        .why_not(names.HOME)
        .endswith("pressed")
    )
    status = graph("ready")
    status.hear_policy(messages.diagnostics("policy", WARN, "too wide", 0))
    assert status.explain() == "It cannot start yet: too wide."
    assert graph("ready", others=("depth", "watchdog"), after=4).why_not(names.START) == (
        "cggt_policy is silent"
    )
    assert graph(None, after=4).mode is None and "not running" in status.explain()


def test_a_click_lands_on_the_nearest_surface_along_its_ray(cell):
    lens, camera = cell.camera.intrinsics, cell.camera.pose
    depth = np.full((lens.height, lens.width), 0.8, "f4")
    depth[100:140, 190:230], depth[:20] = 0.6, 0
    points = cloud_of(np.zeros((*depth.shape, 3), "u1"), depth, lens, camera)["xyz"]
    hit = first_hit(points, camera.apply((0, 0, -0.5)), camera.rotation[:, 2])
    assert np.linalg.norm(hit - camera.apply((0, 0, 0.6))) < 0.01
    assert first_hit(points, camera.position, -camera.rotation[:, 2]) is None


def test_the_frustum_meets_the_pictures_corners(cell):
    corners = cell.camera.pose.inverse().apply(outlines.frustum(cell.camera)[:4, 0])
    assert cell.camera.intrinsics.project(corners).max(0) == pytest.approx((423, 239))
