"""The view's side panel: pictures, buttons that say why they are off, force and health."""

from __future__ import annotations

from collections.abc import Callable
from html import escape

import cv2
import numpy as np
import viser

from cggt_robot.status.monitor import Level, NodeHealth
from cggt_robot.viz.overlay import draw_text

WARNING = "#ffd43b"
_LEVEL_COLOURS = dict(zip(Level, ("#69db7c", WARNING, "#ff8787", "#ff8787"), strict=True))
_SMALL = "font-size: 12px; line-height: 1.3; padding: 0 10px 6px; overflow-wrap: anywhere"


def small(text: str, colour: str = "#aab1bd") -> str:
    return f'<div style="{_SMALL}; color: {colour}">{escape(text)}</div>' if text else ""


class Button:
    """`why_not` is asked again at each press, since a client can press a disabled button."""

    def __init__(
        self,
        gui: viser.GuiApi,
        label: str,
        act: Callable[[], None],
        why_not: Callable[[], str | None],
    ) -> None:
        self._why_not = why_not
        self._button, self._reason = gui.add_button(label, disabled=True), gui.add_html("")
        self._button.on_click(lambda _: None if why_not() else act())

    def refresh(self, says_why: bool) -> None:
        reason = self._why_not() or ""
        self._button.disabled = bool(reason)
        self._reason.content = small(reason if says_why else "")


class Pictures:
    def __init__(self, gui: viser.GuiApi) -> None:
        self._overlay = np.zeros((240, 424, 3), np.uint8)
        self._masked = np.zeros((64, 64, 3), np.uint8)
        self._image = gui.add_image(self._overlay, format="jpeg", jpeg_quality=85)
        self._said = ""

    def show(self, overlay: np.ndarray | None, masked: np.ndarray | None) -> None:
        """The masked view is set into the overlay's corner."""
        self._overlay = self._overlay if overlay is None else overlay
        self._masked = self._masked if masked is None else masked
        picture, side = self._overlay.copy(), len(self._overlay) * 2 // 5
        inset = cv2.resize(self._masked, (side, side), interpolation=cv2.INTER_NEAREST)
        picture[16 : 16 + side, -side:] = inset
        draw_text(picture, "masked view", picture.shape[1] - side + 4, 28)
        self._image.image, self._said = picture, ""

    def show_stale(self, text: str) -> None:
        if text != self._said:
            picture = np.repeat(self._overlay.mean(2, keepdims=True) / 3, 3, 2).astype(np.uint8)
            at, font = (16, len(picture) // 2), cv2.FONT_HERSHEY_SIMPLEX
            cv2.putText(picture, text, at, font, 0.9, (255, 90, 90), 2, cv2.LINE_AA)
            self._image.image, self._said = picture, text


def force_meter(newtons: float | None, limit: float) -> str:
    if newtons is None:
        return small("Force: not known")
    meter = f'<meter max="{limit}" high="{0.7 * limit}" optimum="0" value="{newtons:.0f}"></meter>'
    return f'<div style="{_SMALL}">Force {meter} {newtons:.0f} N of {limit:g}</div>'


def health_table(nodes: dict[str, NodeHealth]) -> str:
    rows = (
        f'<b style="color: {_LEVEL_COLOURS[node.level]}">{escape(name.removeprefix("cggt_"))}: '
        f"{node.level}</b> {escape(node.message)}"
        for name, node in nodes.items()
    )
    return f'<div style="{_SMALL}">{"<br>".join(rows)}</div>'
