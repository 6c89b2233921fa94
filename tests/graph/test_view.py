"""Pick's jobs from Chromium, with a mouse on a laptop and with a finger on a phone."""

import functools
import http.server
import io
import threading

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from PIL import Image
from playwright.sync_api import expect
from viewed_cell import BOX, CAN, IN_TRAY, viewed_cell

from benchmarks.simulated_cells import true_centres
from benchmarks.view_page import PATIENCE_MS
from cggt_robot import names
from cggt_robot.status.codes import Code, Mode
from cggt_robot.viz.plan_lines import COLOURS

GENTLE = 0.44  # Metres a second, after a fall of 1 cm.
expect.set_options(PATIENCE_MS)


@pytest.fixture(scope="module")
def graph(browser, tmp_path_factory):
    with viewed_cell(browser, tmp_path_factory.mktemp("cell"), lockstep=True) as viewed:
        yield viewed


@pytest.fixture
def viewed(graph):
    graph.operator.prepare()
    with graph.laptop.page.expect_response("**/command"):
        graph.laptop.press("Start again")
    graph.phone.says("Choose an object")
    yield graph
    assert graph.operator.cell.peak_fall_speed < GENTLE


def boxes_of_controls(view):
    boxes = "(all) => all.map((each) => [each.offsetLeft, each.offsetTop, each.offsetHeight])"
    return view.page.locator("#stop, #controls :is(button, input)").evaluate_all(boxes)


def test_the_plan_is_drawn_before_anything_moves_and_no_control_shifts(viewed):
    laptop, phone = viewed.laptop, viewed.phone
    expect(laptop.page.locator("#marks .object")).to_have_count(2)
    before = [boxes_of_controls(each) for each in (laptop, phone)]
    phone.press("Go", is_enabled=False)
    expect(phone.page.locator("#note")).to_have_text("Choose an object first.")
    phone.point_at(viewed.cell, BOX)
    laptop.says("Ready", "Press Go to lift")
    laptop.press("Choose a place")
    laptop.point_at(viewed.cell, IN_TRAY)
    phone.says("Ready", "to its place")
    expect(phone.page.locator("#marks :is(.chosen, .grasp, .path, .place)")).to_have_count(4)
    expect(laptop.button("Choose a place")).to_have_attribute("aria-pressed", "false")

    def shows_plan():
        box = laptop.page.locator("#scene").bounding_box()
        scene = np.asarray(Image.open(io.BytesIO(laptop.page.screenshot(clip=box))), int)[..., :3]
        above_legend = scene[: -len(scene) // 8]
        return all(
            (np.abs(above_legend - COLOURS[name]).max(2) < 60).sum() > 10
            for name in ("grasp", "path", "place")
        )

    viewed.operator.client.wait_for("the plan in the scene", shows_plan, 60)
    assert [boxes_of_controls(each) for each in (laptop, phone)] == before
    assert min(height for _, _, height in before[1]) >= 44
    assert phone.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    phone.page.evaluate("scrollTo(0, 9999)")
    assert phone.button("Stop").bounding_box()["y"] >= 0
    laptop.press("Masks")
    expect(laptop.page.locator("#overlay[src]")).to_be_visible()
    laptop.press("Masks")
    assert viewed.operator.client.arm.mode is Mode.READY


def test_what_cannot_be_done_says_why_and_words_stay_text(viewed):
    laptop = viewed.laptop
    laptop.point_at(viewed.cell, (0.66, 0.16, 0))
    laptop.says("Cannot do that")
    expect(laptop.button("Go")).to_be_disabled()
    command = "(body) => fetch('command', { method: 'POST', body, headers: { 'X-Cggt': '' } })"
    answer = laptop.page.evaluate(f"{command}.then((each) => each.json())", '{"name": "go"}')
    assert answer["refusal"] == laptop.page.locator("#sentence").inner_text()
    laptop.page.locator("#text").fill("anything")
    laptop.press("Find")
    laptop.says("Ready")
    laptop.page.route(
        "**/command", lambda route: route.fulfill(json={"refusal": "<b>mug</b>"}), times=1
    )
    laptop.press("Find")
    expect(laptop.page.locator("#note")).to_have_text("<b>mug</b>")


@pytest.mark.slow
def test_three_picks_in_a_row_drop_nothing(viewed):
    before = true_centres(viewed.operator)
    for view, number in ((viewed.phone, 0), (viewed.laptop, 1), (viewed.phone, 1)):
        view.point_at(viewed.cell, (BOX, CAN)[number])
        view.press("Go")
        view.says("Lifted", "Press Put back")
        assert true_centres(viewed.operator)[number, 2] > 0.08
        view.press("Put back")
        view.says("Put back")
    assert true_centres(viewed.operator) == pytest.approx(before, abs=0.015)


def test_an_object_is_placed_and_then_the_table_is_cleared(viewed):
    laptop, phone = viewed.laptop, viewed.phone
    phone.point_at(viewed.cell, CAN)
    phone.press("Choose a place")
    phone.point_at(viewed.cell, (0.6, 0.18, 0))
    phone.press("Go")
    phone.says("Placed")
    assert true_centres(viewed.operator)[1, :2] == pytest.approx((0.6, 0.18), abs=0.025)
    expect(laptop.page.locator("#marks .object").first).to_be_attached()
    laptop.press("Choose a place")
    laptop.point_at(viewed.cell, IN_TRAY)
    laptop.press("Clear the table")
    laptop.says("Cleared", "2 objects were moved")
    assert (np.abs(true_centres(viewed.operator)[:, :2] - (0.52, -0.09)) < (0.14, 0.09)).all()


def test_a_stop_while_carrying_keeps_the_object_and_it_is_put_back(viewed):
    laptop, phone, before = viewed.laptop, viewed.phone, true_centres(viewed.operator)
    laptop.point_at(viewed.cell, BOX)
    laptop.press("Choose a place")
    laptop.point_at(viewed.cell, IN_TRAY)
    laptop.press("Go")
    phone.says("Carrying")
    phone.press("Stop")
    laptop.says("Stopped", "The hand holds an object")
    assert true_centres(viewed.operator)[0, 2] > before[0, 2] + 0.01
    laptop.press("Put back")
    laptop.says("Put back")
    assert true_centres(viewed.operator) == pytest.approx(before, abs=0.015)


def test_another_site_can_neither_read_nor_command(browser, viewed, tmp_path):
    (tmp_path / "index.html").write_text(f'<iframe src="{viewed.address}"></iframe>')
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
                fetch(address + "/state", { headers: { "X-Cggt": "page" } })
                    .then(() => "read", () => "refused"),
                Object.assign(new Image(), { src: address + "/colour" }).decode()
                    .then(() => "read", () => "refused"),
                fetch(address + "/command",
                      { method: "POST", mode: "no-cors", body: '{"name": "disarm"}' })
                    .then(() => "sent"),
            ])""",
            viewed.address,
        )
        assert outcomes == ["refused", "refused", "sent"]
        assert not page.frames[1].locator("#stop").count()
    viewed.operator.wait_seconds(0.5)
    assert viewed.operator.client.arm.mode is Mode.READY


def test_the_keyboard_drives_only_while_the_space_bar_is_held(viewed):
    laptop, client = viewed.laptop, viewed.operator.client
    client.watch(PoseStamped, names.EE_POSE)

    def height():
        laptop.page.wait_for_timeout(20)
        return client.latest[names.EE_POSE].pose.position.z

    laptop.unfold("Details")
    with laptop.page.expect_response("**/command"):
        laptop.press("Drive with the keyboard")
    laptop.page.keyboard.down("f")
    viewed.operator.wait_seconds(0.3)
    before = height()
    assert client.arm.mode is Mode.READY
    laptop.page.keyboard.down("Space")
    viewed.phone.says("Taken over")
    client.wait_for("the descent", lambda: height() < before - 0.02, 60)
    laptop.page.evaluate("dispatchEvent(new Event('blur'))")
    client.wait_for("the hold", lambda: height() and client.arm.mode is Mode.STOPPED, 10)
    assert client.arm.cause.code == Code.BUTTON_RELEASED
    laptop.press("Drive with the keyboard")
