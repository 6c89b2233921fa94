"""Serves the live view to this machine's browser, on this very page, and to nothing else."""

from __future__ import annotations

import contextlib
import errno
import json
import mimetypes
import re
import threading
from collections.abc import Callable, Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from policy_core.errors import CggtError, InputError

HOST = "127.0.0.1"
FROM_THE_PAGE = "X-Cggt"
"""Another site's script may not send a header of its own without our leave."""
MOST_BYTES = 2048
"""Of a command."""
_OWN_NAME = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?")
_PAGE = Path(__file__).with_name("page")
_PORTS_TRIED = 20
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src blob: data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class LiveServer:
    """`sources` answer the page's reads, and `obey` its commands, each on a thread of its own."""

    def __init__(
        self, port: int, sources: Mapping[str, Callable[[], bytes]], obey: Callable[[bytes], None]
    ) -> None:
        """If the port is taken, it takes the next."""
        self._http = _listen(port)
        self._http.sources, self._http.obey = sources, obey
        threading.Thread(target=self._http.serve_forever, daemon=True).start()

    @property
    def address(self) -> str:
        return f"http://localhost:{self._http.server_port}"

    def stop(self) -> None:
        self._http.shutdown()
        self._http.server_close()


class _Server(ThreadingHTTPServer):
    sources: Mapping[str, Callable[[], bytes]]
    obey: Callable[[bytes], None]


def _listen(first: int) -> _Server:
    for port in range(first, min(first + _PORTS_TRIED, 2**16)):
        try:
            return _Server((HOST, port), _Handler)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise InputError(f"the view cannot use port {port}: {error.strerror}") from None
    raise InputError(f"the view's port {first}, and the next ones, are in use. Choose another")


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # A page may close at any moment.
            super().handle()

    def do_GET(self) -> None:
        name = self.path.partition("?")[0].removeprefix("/") or "index.html"
        if not self._is_own(needs_header=name in self.server.sources):
            self.send_error(HTTPStatus.FORBIDDEN)
        elif name in self.server.sources:
            self._answer(self.server.sources[name](), "application/octet-stream")
        elif name in (each.name for each in _PAGE.iterdir()):
            kind = mimetypes.types_map[Path(name).suffix]
            self._answer((_PAGE / name).read_bytes(), f"{kind}; charset=utf-8")
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not self._is_own(needs_header=True):
            self.send_error(HTTPStatus.FORBIDDEN)
        elif self.path != "/command" or not length.isdecimal() or int(length) > MOST_BYTES:
            self.send_error(HTTPStatus.BAD_REQUEST)
        else:
            refusal = ""
            try:
                self.server.obey(self.rfile.read(int(length)))
            except CggtError as error:
                refusal = str(error)
            self._answer(json.dumps({"refusal": refusal}).encode(), "application/json")

    def log_message(self, format: str, *arguments: Any) -> None:
        """A page asks many times a second."""

    def _is_own(self, *, needs_header: bool) -> bool:
        """Another site's name can be made to mean this machine, so the name is checked too."""
        host, origin = (",".join(self.headers.get_all(name, [])) for name in ("Host", "Origin"))
        is_same_origin = bool(_OWN_NAME.fullmatch(host)) and origin in ("", f"http://{host}")
        return is_same_origin and (FROM_THE_PAGE in self.headers or not needs_header)

    def _answer(self, body: bytes, kind: str) -> None:
        self.send_response(HTTPStatus.OK)
        for name, value in (_HEADERS | {"Content-Type": kind, "Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)
