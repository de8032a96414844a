"""Who may reach the web page. It can move a robot, and viser by itself lets anyone in."""

import ipaddress
import os
import re
import secrets
import socket
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from http import HTTPStatus
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

import viser
import websockets.asyncio.server
from websockets.asyncio.server import ServerConnection
from websockets.http11 import Request, Response

from regrad.core.errors import InputError, RegradError

TOKEN_VARIABLE = "REGRAD_TOKEN"
MIN_TOKEN_LENGTH = 16
COOKIE = "regrad_token"


class Gate:
    """`address` is `PORT` or `HOST:PORT`. Any host but loopback needs a token."""

    def __init__(self, address: str) -> None:
        host, _, port = address.rpartition(":")
        if not (port.isascii() and port.isdigit() and int(port) < 2**16):
            raise InputError(f"'{address}' is not PORT or HOST:PORT")
        self.host, self.port = host.strip("[]") or "127.0.0.1", int(port)
        self.token = os.environ.get(TOKEN_VARIABLE, "")
        is_strong = len(self.token) >= MIN_TOKEN_LENGTH and re.fullmatch(r"[\w-]+", self.token, re.ASCII)
        if not is_strong and (self.token or not _is_loopback(self.host)):
            raise InputError(
                f"to serve the page beyond loopback, set {TOKEN_VARIABLE} to at least {MIN_TOKEN_LENGTH} letters and "
                f"digits, such as {secrets.token_hex(16)}"
            )

    def serve(self) -> viser.ViserServer:
        """viser has no hook for this, so the server that it starts is wrapped."""
        serve, guarded = websockets.asyncio.server.serve, []

        def guarded_serve(*arguments: Any, process_request: Callable[..., Response | None], **options: Any) -> Any:
            guarded.append(True)
            return serve(*arguments, process_request=partial(self._answer, process_request), **options)

        try:
            family = socket.getaddrinfo(self.host, self.port)[0][0]
            socket.create_server(
                (self.host, self.port), family=family
            ).close()  # viser would quietly take the next port
        except OSError as error:
            raise InputError(f"cannot serve the page at {self.host}:{self.port}: {error}") from error
        with patch.object(websockets.asyncio.server, "serve", guarded_serve), redirect_stdout(None):
            server = _PrivateServer(self.host, self.port, label="regrad", verbose=False)
        if not guarded:
            server.stop()
            raise RegradError(f"viser {viser.__version__} cannot be guarded; install viser 1.1")
        self.port = server.get_port()
        return server

    @property
    def url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"http://{host}:{self.port}/" + (f"?token=${TOKEN_VARIABLE}" if self.token else "")

    def _answer(
        self, inner: Callable[..., Response | None], connection: ServerConnection, request: Request
    ) -> Response | None:
        host, origin, cookies = (", ".join(request.headers.get_all(name)) for name in ("Host", "Origin", "Cookie"))
        query = urlsplit(request.path).query
        if self.token and self._is_token(query.removeprefix("token=")):
            # The cookie is strict, so the page that sets it must itself be the one that moves on.
            response = connection.respond(HTTPStatus.OK, "")
            response.headers["Set-Cookie"] = f"{COOKIE}={self.token}; HttpOnly; SameSite=Strict; Path=/"
            response.headers["Refresh"] = "0; url=/"
            return response
        if self.token:
            is_known = any(self._is_token(part.strip().removeprefix(f"{COOKIE}=")) for part in cookies.split(";"))
        else:  # another site can make its own name mean this computer
            is_known = _is_loopback(re.sub(r":\d+$", "", host).strip("[]"))
        # viser's page would load its content from any server that the query names.
        if not is_known or query or origin not in ("", f"http://{host}", f"https://{host}"):
            return connection.respond(HTTPStatus.FORBIDDEN, "Open the address that regrad printed.\n")
        if answer := inner(connection, request):
            answer.headers["Content-Security-Policy"] = "frame-ancestors 'none'"
        return answer

    def _is_token(self, text: str) -> bool:
        return secrets.compare_digest(text.encode(errors="replace"), self.token.encode())


class _PrivateServer(viser.ViserServer):
    def request_share_url(self, verbose: bool = True) -> None:
        """viser would open a public tunnel at any visitor's wish."""


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
