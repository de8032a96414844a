import array
import sys

import numpy as np
import pytest
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from regrad.core.errors import InputError
from regrad_ros import images
from regrad_ros.images import decode_with_rosbags, decoder, image_message, image_of

RGB = np.random.default_rng(0).integers(0, 256, (3, 4, 3), np.uint8)
OPAQUE = np.full((3, 4, 1), 255, np.uint8)
MILLIMETRES = np.arange(12, dtype=np.uint16).reshape(3, 4) * 5003
METRES = np.where(MILLIMETRES, MILLIMETRES / 1000, np.nan).astype(np.float32)
Y, U, V = 81, 90, 240  # pure red in BT.601


@pytest.fixture(params=["rosbags", "cv_bridge"])
def _each_decoder(request, monkeypatch):
    if request.param == "rosbags":
        monkeypatch.setattr(images, "decoder", lambda: decode_with_rosbags)
    elif decoder() is decode_with_rosbags:
        pytest.skip("ROS 2's cv_bridge is not installed")


def sent(pixels, encoding, padding=0, order="<"):
    rows = [row.astype(pixels.dtype.newbyteorder(order)).tobytes() + b"\xee" * padding for row in pixels]
    return Image(
        height=len(rows), width=pixels.shape[1], encoding=encoding, is_bigendian=int(order == ">"), step=len(rows[0]),
        data=array.array("B", b"".join(rows)),
    )  # fmt: skip


@pytest.mark.usefixtures("_each_decoder")
@pytest.mark.parametrize(("padding", "order"), [(0, "<"), (8, "<"), (1, ">")])
class TestDecoding:
    @pytest.mark.parametrize(
        ("encoding", "depth"), [("16UC1", MILLIMETRES), ("mono16", MILLIMETRES), ("32FC1", METRES)]
    )
    def test_depth_keeps_its_values_and_its_type(self, encoding, depth, padding, order):
        np.testing.assert_array_equal(image_of(sent(depth, encoding, padding, order)), depth, strict=True)

    @pytest.mark.parametrize(
        ("encoding", "pixels", "expected"),
        [
            ("rgb8", RGB, RGB),
            ("bgr8", RGB[..., ::-1], RGB),
            ("rgba8", np.dstack([RGB, OPAQUE]), RGB),
            ("bgra8", np.dstack([RGB[..., ::-1], OPAQUE]), RGB),
            ("mono8", RGB[..., 0], RGB[..., [0, 0, 0]]),
        ],
    )
    def test_colour_comes_out_as_rgb(self, encoding, pixels, expected, padding, order):
        np.testing.assert_array_equal(image_of(sent(pixels, encoding, padding, order), "rgb8"), expected, strict=True)

    @pytest.mark.parametrize(
        ("encoding", "pair"),
        [("yuv422", (U, Y, V, Y)), ("uyvy", (U, Y, V, Y)), ("yuv422_yuy2", (Y, U, Y, V)), ("yuyv", (Y, U, Y, V))],
    )
    def test_red_in_yuv_is_red(self, encoding, pair, padding, order):
        pixels = np.tile(np.uint8(pair), 6).reshape(3, 4, 2)
        picture = image_of(sent(pixels, encoding, padding, order), "rgb8")
        np.testing.assert_allclose(picture.astype(int), np.tile([255, 0, 0], (3, 4, 1)), atol=2)


@pytest.mark.usefixtures("_each_decoder")
@pytest.mark.parametrize(
    ("image", "encoding"),
    [
        (RGB[:, ::-1], "rgb8"),
        (RGB[..., 0], "mono8"),
        (MILLIMETRES.astype(">u2"), "16UC1"),
        (METRES, "32FC1"),
        (-MILLIMETRES.astype(np.int32), "32SC1"),
    ],
)
def test_an_array_survives_the_round_trip(image, encoding):
    message = image_message(image, Header(frame_id="lens"))
    assert (message.encoding, message.header.frame_id) == (encoding, "lens")
    np.testing.assert_array_equal(image_of(message), image)


@pytest.mark.parametrize(
    ("message", "encoding", "cause"),
    [
        (sent(RGB, "jpeg"), None, "the known encodings are 16UC1"),
        (sent(RGB, "rgba8"), None, "36 bytes in rows of 12"),
        (Image(height=3, width=4, encoding="mono8", step=4, data=[0] * 11), None, "11 bytes"),
        (Image(encoding="rgb8"), None, "0×0"),
        (sent(RGB[:, :3, :2], "yuyv"), "rgb8", "must be even"),
        (sent(METRES, "32FC1"), "rgb8", "cannot turn a '32FC1' image into 'rgb8'"),
        (sent(RGB, "rgb8"), "16UC1", "cannot turn"),
    ],
)
def test_a_bad_message_is_refused_with_its_cause(message, encoding, cause):
    with pytest.raises(InputError, match=cause):
        image_of(message, encoding)


def test_an_array_that_is_no_image_is_refused():
    with pytest.raises(InputError, match="float64"):
        image_message(np.zeros((3, 4)), Header())


def test_a_cv_bridge_that_ros_2_did_not_install_is_never_imported(monkeypatch, tmp_path):
    (tmp_path / "cv_bridge.py").write_text("raise SystemExit('the ROS 1 package was imported')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "cv_bridge", raising=False)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    assert decoder.__wrapped__() is decode_with_rosbags
