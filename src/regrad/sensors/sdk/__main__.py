"""`python -m sdk DRIVER SERIAL SOCKET`: keep a camera streaming, and answer each byte with its next capture."""

import importlib
import select
import socket
import sys
from contextlib import closing, suppress
from typing import BinaryIO, cast

from .wire import DeviceError, send

WARM_UP_FRAMES = 10  # the first are dark, until the exposure has settled


def serve(driver: str, serial: str, link: socket.socket) -> None:
    stream = cast(BinaryIO, link.makefile("wb"))
    try:
        with closing(importlib.import_module(f".{driver}", __package__).captures(serial)) as captures:
            # Captures that nobody asks for are dropped, so that an answer is never an old one.
            for count, fields in enumerate(captures):
                if count >= WARM_UP_FRAMES and select.select([link], [], [], 0)[0]:
                    if not link.recv(1):
                        return
                    send(stream, fields)
    except ImportError as error:
        send(stream, {"error": str(error), "is_sdk_missing": True})
    except DeviceError as error:
        send(stream, {"error": str(error), "is_sdk_missing": False})


if __name__ == "__main__":
    with suppress(ConnectionError):  # the reader has gone
        serve(sys.argv[1], sys.argv[2], socket.socket(fileno=int(sys.argv[3])))
