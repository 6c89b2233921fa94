"""Each fault that the simulator's page offers: its cause, its recovery, and its saved page."""

import contextlib
import itertools

import pytest
from playwright.sync_api import expect
from viewed_cell import BOX, viewed_cell

from benchmarks.view_page import PATIENCE_MS
from cggt_robot.status.codes import Mode
from cggt_sim.names import FRANKY_FAULTS
from cggt_sim.nodes.view import FAULT_LABELS
from sim_training.cli import main as cggt

CAUSES = {
    "frozen_camera": "camera is frozen",
    "dead_camera": "the camera has stopped",
    "covered_lens": "lens is covered",
    "shifted_camera": "the camera has moved",  # The first knock of seed 0 is upwards.
    "push": "force",
    "link_loss": "link to the arm",
    "reflex": "reflex",
    "user_stop": "user stop is pressed",
    "guiding": "being guided",
    "singularity": "no estimate of force",
    "hand_refuses": "did not",
    "unhomed_hand": "not homed",
}
OVER_AT_ONCE = ("reflex", "hand_refuses", "unhomed_hand")
"""Nothing shows that these last until the arm or the fingers are moved again."""
IN_CI = ("frozen_camera", "shifted_camera", "push", *OVER_AT_ONCE)
"""The page treats the others like one of these, and the graphs' own tests cause each."""
expect.set_options(PATIENCE_MS)


@pytest.fixture(scope="module")
def cell_with(browser, tmp_path_factory):
    """One graph at a time."""
    with contextlib.ExitStack() as stack:
        started = {}

        def cell_with(arm):
            if arm not in started:
                stack.close()
                options = {"arm": arm, "lockstep": True, "stale_seconds": 3.0, "records": True}
                folder = tmp_path_factory.mktemp(arm)
                viewed = started[arm] = stack.enter_context(viewed_cell(browser, folder, **options))
                viewed.laptop.unfold("Simulator")
                viewed.phone.unfold("Simulator")
            return started[arm]

        yield cell_with


@pytest.mark.parametrize(
    ("fault", "device"),
    [
        pytest.param(fault, device, marks=() if fault in IN_CI else pytest.mark.slow)
        for fault, device in zip(FAULT_LABELS, itertools.cycle(("laptop", "phone")))
    ],
)
def test_a_fault_shows_its_cause_until_it_is_over(cell_with, browser, fault, device):
    viewed = cell_with("franky" if fault in FRANKY_FAULTS else "sim")
    view, client, earlier = getattr(viewed, device), viewed.operator.client, bags_in(viewed)
    viewed.operator.prepare()
    view.page.locator("#fault").select_option(label=FAULT_LABELS[fault])
    view.says("Choose an object")
    view.point_at(viewed.cell, BOX)
    view.press("Go")
    view.says("Reaching")
    view.press("Cause this fault")
    view.says("Fault", CAUSES[fault])
    expect(view.page.locator("#injected")).to_contain_text(FAULT_LABELS[fault])
    cause = client.arm.cause.sentence
    [bag] = client.wait_for("the recording", lambda: bags_in(viewed) - earlier, 120)
    if fault not in OVER_AT_ONCE:
        with view.page.expect_response("**/command") as answer:
            view.press("Recover", is_enabled=view.button("Recover").is_enabled())
        assert answer.value.json()["refusal"] and client.arm.mode is Mode.FAULT
    view.press("End the fault")
    client.wait_for("its end", lambda: viewed.operator.cell.fault == "none", 30)
    viewed.operator.wait_seconds(0.4)
    view.press("Recover")
    view.says("(Choose an object|Stopped)")  # Fingers that stand part-way count as holding.

    saved = viewed.faults / f"{fault}.html"
    assert cggt(["inspect", "Pick", "--trial", str(bag), "--out", str(saved)]) == 0
    with browser.new_page() as page:
        errors = []
        page.on("pageerror", errors.append)
        page.goto(saved.as_uri())
        assert cause in page.locator(".explanation").inner_text()
        assert page.locator(".actions polyline").count() == 7 and not errors


def bags_in(viewed):
    return {each.parent for each in viewed.faults.glob("fault-*/metadata.yaml")}
