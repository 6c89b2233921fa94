"""viser, shut to everything but this machine's browser on this very page.

On its own viser checks no origin, lets a link point its page at another server, and offers a
public tunnel. The page also gains a bar, with the mode and Stop, that no scrolling can hide.
"""

from __future__ import annotations

import contextlib
import io
import json
import logging
import re
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from typing import Any
from unittest import mock

import viser
import websockets.asyncio.server
from websockets.asyncio.server import ServerConnection
from websockets.http11 import Request, Response

from policy_core.errors import CggtError

_HOST = "127.0.0.1"
_OWN_NAME = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?")
_FROM_THE_BAR = "X-Cggt"  # Another site's script may not send a header without our leave.


class LiveServer(viser.ViserServer):
    """`state` gives what the bar shows. It and `on_stop` are called from the server's thread."""

    def __init__(
        self, port: int, state: Callable[[], dict[str, str]], on_stop: Callable[[], None]
    ) -> None:
        self._bar_state, self._on_stop, self._is_guarded = state, on_stop, False
        page = Path(viser.__file__).with_name("client") / "build/index.html"
        before, end, after = page.read_text("utf-8").rpartition("</body>")
        self._page = before + Path(__file__).with_name("bar.html").read_text("utf-8") + end + after
        serve = websockets.asyncio.server.serve

        def guarded(*arguments: Any, **options: Any) -> Any:
            self._is_guarded, options["process_request"] = True, self._answer
            return serve(*arguments, **options)

        # Browsers open spare connections and drop them, and each would log a traceback.
        logging.getLogger("websockets.server").setLevel(logging.CRITICAL)
        # viser has no hook for a request.
        with (
            mock.patch.object(websockets.asyncio.server, "serve", guarded),
            contextlib.redirect_stdout(io.StringIO()),
        ):
            super().__init__(_HOST, port, label="cggt", verbose=False)
        if not self._is_guarded:
            self.stop()
            raise CggtError(f"viser {viser.__version__} cannot be guarded. Install viser 1.1")
        self.gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False)

    @property
    def address(self) -> str:
        """If the port that was asked for is taken, viser takes the next."""
        return f"http://localhost:{self.get_port()}"

    def request_share_url(self, verbose: bool = True) -> None:
        """There is no tunnel, whatever a client asks."""

    def _answer(self, connection: ServerConnection, request: Request) -> Response | None:
        """None lets a websocket open."""
        host, origin = (",".join(request.headers.get_all(name)) for name in ("Host", "Origin"))
        is_socket, is_bar = "Upgrade" in request.headers, _FROM_THE_BAR in request.headers
        # Another site's name can be made to mean this machine, so the name is checked too.
        if not _OWN_NAME.fullmatch(host) or ((is_socket or origin) and origin != f"http://{host}"):
            return connection.respond(HTTPStatus.FORBIDDEN, f"Open {self.address}\n")
        if is_socket:
            return None
        if request.path == "/":
            return _response(connection, self._page, "text/html")
        if is_bar and request.path in ("/state", "/stop"):
            if request.path == "/stop":
                self._on_stop()
            return _response(connection, json.dumps(self._bar_state()), "application/json")
        response = connection.respond(HTTPStatus.SEE_OTHER, "")
        response.headers["Location"] = "/"
        return response


def _response(connection: ServerConnection, text: str, kind: str) -> Response:
    response = connection.respond(HTTPStatus.OK, text)
    del response.headers["Content-Type"]
    response.headers["Content-Type"] = f"{kind}; charset=utf-8"
    response.headers["Content-Security-Policy"] = "frame-ancestors 'none'"
    response.headers["Cache-Control"] = "no-store"
    return response
