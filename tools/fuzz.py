"""Coverage-guided fuzzing of the two wire protocols. Needs `pip install atheris`; takes libFuzzer's options."""

import sys

import atheris
import numpy as np

with atheris.instrument_imports(include=["regrad.drivers"]):
    from regrad.core.errors import DeviceError
    from regrad.drivers import simple_message, trx_s


def decoded(pieces: list[bytes]) -> tuple[list[bytes], list[str] | None]:
    """The hand's frames, and the arm's messages or None if the stream is refused."""
    hand, arm = trx_s.Decoder(), simple_message.Decoder()
    frames = [frame for piece in pieces for frame in hand.feed(piece)]
    assert all(len(frame) == 8 for frame in frames)
    try:
        messages = [message for piece in pieces for message in arm.feed(piece)]
    except DeviceError:
        return frames, None
    assert all(isinstance(one, simple_message.Status) or np.isfinite(one.angles).all() for one in messages)
    return frames, [repr(one) for one in messages]


def check(data: bytes) -> None:
    """Nothing but a DeviceError is raised, and how the stream is cut into pieces makes no difference."""
    size, stream = (data[0] % 64 + 1 if data else 1), data[1:]
    # Random bytes seldom make a frame of hex digits, so a sound one is spliced in.
    for text in (stream, stream[:size] + trx_s.encode(1, trx_s.READ_POSITION) + stream[size:]):
        assert decoded([text]) == decoded([text[k : k + size] for k in range(0, len(text), size)])


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
