"""Drives the live view in a real browser, with a mouse or with a finger."""

import re
import shutil
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from playwright.sync_api import Browser, Locator, expect

from cggt_robot.live_view.picture import Picture
from policy_core.io.cell import Cell

CHROMIUM: dict[str, Any] = {
    "executable_path": shutil.which("chromium"),
    "args": ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"],
}
LAPTOP: dict[str, Any] = {"viewport": {"width": 1366, "height": 768}}
PHONE: dict[str, Any] = {"viewport": {"width": 390, "height": 740}, "has_touch": True}
PATIENCE_MS = 300_000
_SLOW_FRAMES = "requestAnimationFrame = (draw) => setTimeout(() => draw(performance.now()), %d)"
_ON_SCREEN = """([across, down]) => {
    const picture = document.getElementById("picture"), { width, height } = picture.viewBox.baseVal;
    const pixel = new DOMPoint(across * width, down * height);
    const { x, y } = pixel.matrixTransform(picture.getScreenCTM());
    return [x, y];
}"""


class ViewPage:
    """It draws only every `frame_ms`, since drawing without a GPU would take a whole core."""

    def __init__(self, browser: Browser, address: str, frame_ms: int = 2000, **device: Any) -> None:
        self.page, self._has_touch = browser.new_page(**device), device.get("has_touch", False)
        self.errors: list[str] = []
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", lambda line: self._hear(line.type, line.text))
        self.page.add_init_script(_SLOW_FRAMES % frame_ms)
        self.page.set_default_timeout(PATIENCE_MS)
        self.page.goto(address)

    def button(self, name: str) -> Locator:
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, name: str, *, is_enabled: bool = True) -> None:
        """Once it can work, unless it is not meant to."""
        expect(button := self.button(name)).to_be_enabled(enabled=is_enabled, timeout=PATIENCE_MS)
        self._touch(button)

    def unfold(self, name: str) -> None:
        self._touch(self.page.locator("summary", has_text=name))

    def point_at(self, cell: Cell, point: ArrayLike) -> None:
        """Click or tap where the camera's picture shows this point."""
        self.page.evaluate("scrollTo(0, 0)")
        self.page.locator("#picture[viewBox]").wait_for()
        camera = cell.camera
        picture = Picture(np.empty(0), np.empty(0), camera.intrinsics, camera.pose)
        shares = picture.shares_of_lines(np.array([[point, point]], float))[0, 0]
        with self.page.expect_response("**/command") as answer:
            self._touch_at(*self.page.evaluate(_ON_SCREEN, shares.tolist()))
        assert answer.value.json() == {"refusal": ""}, answer.value.json()

    def says(self, title: str, words: str = "") -> None:
        said = re.compile(rf"^\s*{title}\n.*{re.escape(words)}", re.DOTALL)
        expect(self.page.get_by_role("status")).to_have_text(said, timeout=PATIENCE_MS)

    def _touch(self, element: Locator) -> None:
        """A real event at its middle, so that whatever covers it would take the event."""
        element.evaluate("(each) => each.scrollIntoView({ block: 'nearest' })")
        box = element.bounding_box()
        assert box is not None
        self._touch_at(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def _touch_at(self, x: float, y: float) -> None:
        (self.page.touchscreen.tap if self._has_touch else self.page.mouse.click)(x, y)

    def _hear(self, kind: str, text: str) -> None:
        if kind == "error":
            self.errors.append(text)
