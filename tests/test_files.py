"""Frames as other tools save them. Each must read as the same scene, or be refused with the cause."""

import json
import shutil
import struct
import zlib
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import open3d as o3d
import pytest
from helpers import doc_example, photograph, regrad, save_frame, tower_and_neighbour
from mcap.writer import Writer as McapWriter
from PIL import Image
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from regrad import InputError, Intrinsics, read_frame
from regrad.core.poses import orbit, quaternion_of
from regrad.sensors.lens import Lens
from regrad.sensors.sources import Hints, frames_in

CAMERA = Intrinsics(130.0, 131.0, 78.5, 60.25, 160, 120)
K = CAMERA.matrix.ravel().tolist()
POSE = orbit((0, 0, 0), 0.8, 0.4, 0.3)
QUICK = ["--segmenter", "geometric", "--relations", "geometric", "--grasps", "geometric"]


def table_with_box(camera, T_base_camera=POSE):
    """Millimetres and RGB of a table, and of the top of a box on it."""
    rays, eye = camera.rays @ T_base_camera[:3, :3].T, T_base_camera[:3, 3]
    table, top = -eye[2] / rays[..., 2], (0.05 - eye[2]) / rays[..., 2]
    is_box = (np.abs(eye + top[..., None] * rays)[..., :2] < (0.03, 0.1)).all(axis=2)
    depth = np.rint(np.where(is_box, top, table) * 1000).astype(np.uint16)
    depth[:4, :9] = 0
    return depth, np.where(is_box[..., None], (200, 40, 10), (20, 90, 160)).astype(np.uint8)


DEPTH, COLOR = table_with_box(CAMERA)
METRES = (DEPTH / 1000).astype(np.float32)
ROS_YAML = f"image_width: 160\nimage_height: 120\ncamera_matrix:\n  rows: 3\n  cols: 3\n  data: {K}\n"
PLAIN = "130 0 78.5\n0 131 60.25\n0 0 1\n"


def save(folder, contents):
    for name, content in contents.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            with path.open("wb") as file:
                np.save(file, content) if path.suffix.lower() == ".npy" else Image.fromarray(content).save(path)
        elif content is not None:
            text = content if isinstance(content, str | bytes) else json.dumps(content, indent="\t")
            path.write_bytes(text.encode() if isinstance(text, str) else text)
    return folder


def frame_folder(folder, changes):
    return save(folder, {"depth.png": DEPTH, "color.png": COLOR, "camera_info.yaml": ROS_YAML} | changes)


def assert_is_the_scene(frame, color=True):
    assert frame.intrinsics.matrix == pytest.approx(CAMERA.matrix, abs=1e-3)
    assert np.abs(frame.depth - METRES).max() < 1e-4
    assert np.abs(frame.color.astype(int) - COLOR).mean() < 3 if color else frame.color is None


@pytest.mark.parametrize(
    "names",
    [
        ("Depth.PNG", "RGB.JPG", "K.TXT"),
        ("000012-depth.png", "000012-color.png", "intrinsics.txt"),
        ("frame-000003.depth.png", "frame-000003.color.png", "camera-intrinsics.txt"),
        ("depthImage.tif", "colourImage.bmp", "cameraMatrix.txt"),
        ("depth/1305.png", "rgb/1305.png", "cam_K.txt"),
        ("aligned_depth_to_color.png", "image.png", "calibration.txt"),
    ],
)
def test_the_usual_names(tmp_path, names):
    others = {"depth_vis.png": COLOR, "._depth.png": b"", "mask.png": COLOR[..., 0], "notes.txt": "-"}
    assert_is_the_scene(read_frame(save(tmp_path, dict(zip(names, (DEPTH, COLOR, PLAIN), strict=True)) | others)))


@pytest.mark.parametrize(
    ("name", "depth", "scale"),
    [
        ("depth.npy", np.where(DEPTH > 0, METRES, np.nan)[..., None], None),
        ("depth.npy", np.where(DEPTH > 0, DEPTH, np.inf).astype(">f8")[None], None),
        ("depth.npy", DEPTH.astype(np.int64), None),
        ("depth.tiff", METRES, None),
        ("depth.tiff", cv2.imencode(".tiff", DEPTH / 1000)[1].tobytes(), None),
        ("depth.npy", DEPTH.astype(np.float16), None),
        ("depth.png", np.where(DEPTH > 0, DEPTH, 65535).astype(np.uint16), None),
        ("depth.png", DEPTH * 10, 0.0001),
        ("depth.png", DEPTH * 5, 5000),
    ],
    ids=lambda value: "file" if isinstance(value, bytes) else None,
)
def test_depth_in_any_format_and_unit(tmp_path, name, depth, scale):
    folder = frame_folder(tmp_path, {"depth.png": COLOR} | {name: depth})  # a picture of it often lies beside an array
    assert_is_the_scene(read_frame(folder, Hints(depth_scale=scale)))


ECHO = "header:\n  frame_id: camera\nheight: 120\nwidth: 160\ndistortion_model: plumb_bob\nd: []\nk:\n"
ECHO += "".join(f"- {value}\n" for value in K) + "---\n"
PINHOLE = {"width": 160, "height": 120, "fx": 130, "fy": 131}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("camera_info.txt", ECHO * 2 + ECHO[:70]),
        ("camera_info.yaml", "A message was lost!!!\n\ttotal count change:1\n\ttotal count: 1---\n" + ECHO),
        ("calib.yml", "%YAML:1.0\n---\n" + ROS_YAML.replace("matrix:", "matrix: !!opencv-matrix")),
        ("K.txt", f"K = np.{CAMERA.matrix!r}  # 1,5 m"),
        ("camera_info.yaml", f"height: 120\nwidth: 160\nD: [0.0, 0.0, 0.0, 0.0, 0.0]\nK: {K}\n---\n".encode("utf-16")),
        ("intrinsic.json", {"width": 160, "height": 120, "intrinsic_matrix": CAMERA.matrix.T.ravel().tolist()}),
        ("intrinsics.json", PINHOLE | {"ppx": 78.5, "ppy": 60.25, "model": "distortion.none", "coeffs": [0] * 5}),
        ("camera.json", PINHOLE | {"cx": 78.5, "cy": 60.25, "depth_scale": 1.0}),
        ("intrinsics.json", CAMERA.matrix.tolist()),
        ("intrinsics.csv", "\ufeff" + PLAIN.replace(" ", ";").replace("\n", "\r\n")),
        ("K.txt", f"# from the datasheet\n{CAMERA.matrix}"),
        ("intrinsics.npy", CAMERA.matrix),
    ],
)
def test_intrinsics_as_each_tool_saves_them(tmp_path, name, content):
    assert_is_the_scene(read_frame(frame_folder(tmp_path, {"camera_info.yaml": None} | {name: content})))


@pytest.mark.parametrize("distortion", [{"coeffs": [0.2, -0.1, 0, 0.01, 0]}, {"k1": 0.2, "k2": -0.1, "p2": 0.01}])
def test_distortion_is_undone(tmp_path, distortion):
    pixels = np.indices((160, 120), np.float32).T.reshape(-1, 1, 2)
    slopes = cv2.undistortPoints(pixels, CAMERA.matrix, np.array([0.2, -0.1, 0, 0.01])).reshape(120, 160, 2)
    depth, color = table_with_box(SimpleNamespace(rays=np.dstack([slopes, np.ones((120, 160))])))
    intrinsics = PINHOLE | {"cx": 78.5, "cy": 60.25} | distortion
    frame = read_frame(save(tmp_path, {"depth.png": depth, "rgb.png": color, "camera.json": intrinsics}))
    assert np.percentile(np.abs(frame.depth - METRES)[frame.depth > 0], 98) < 0.003


def test_a_bop_scene_has_a_matrix_and_a_unit_for_each_image(tmp_path, caplog):
    cameras = {"2": {"cam_K": K, "depth_scale": 0.1}, "10": {"cam_K": K, "depth_scale": 1.0}}
    images = {"depth/000002.png": DEPTH * 10, "depth/000010.png": DEPTH, "rgb/000002.png": COLOR}
    first, second = frames_in(save(tmp_path / "scene", images | {"scene_camera.json": cameras}))
    assert (first.name, second.name) == ("scene/000002", "scene/000010")
    assert_is_the_scene(first.read())
    assert_is_the_scene(second.read(), color=False)
    assert "000010.png: no colour image" in caplog.text


def test_colour_at_another_resolution(tmp_path, caplog):
    large, wide = cv2.resize(COLOR, (480, 360), interpolation=cv2.INTER_NEAREST), cv2.resize(COLOR, (320, 180))
    assert_is_the_scene(read_frame(frame_folder(tmp_path / "a", {"color.png": large})))
    for_color = {"color.png": large, "camera_info.yaml": None, "K.npy": CAMERA.resized(480, 360).matrix}
    assert_is_the_scene(read_frame(frame_folder(tmp_path / "b", for_color)))
    assert not caplog.text
    assert_is_the_scene(read_frame(frame_folder(tmp_path / "c", {"color.png": wide})), color=False)
    assert "320×180" in caplog.text


def png_header(width, height):
    content = cv2.imencode(".png", DEPTH)[1].tobytes()
    header = b"IHDR" + struct.pack(">II", width, height) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"depth.png": DEPTH * 10}, r"outside 0.15–4.0 m.*--depth-scale.*0.0001 for 0.1 mm"),
        ({"depth.png": DEPTH // 10}, r"--depth-scale \(0.01 for cm\)"),
        ({"depth.png": (DEPTH // 4).astype(np.uint8)}, "8-bit.*--depth"),
        ({"depth.png": DEPTH // 4}, "8-bit.*--depth"),
        ({"depth.tif": np.zeros((40, 4097), np.uint16)}, "4097×40; the limit"),
        ({"depth.tif": b"II*\0"}, "not a readable TIFF"),
        ({"color.png": None, "color.npy": np.zeros((240, 320, 3), int)}, "not uint8.*--color"),
        ({"depth.png": COLOR}, "colourised.*--depth"),
        ({"depth.png": png_header(4097, 100)}, "4097×100; the limit"),
        ({"depth.png": png_header(60000, 60000)}, "the limit"),
        ({"depth.npy": np.array([{}])}, "not a NumPy file of plain numbers"),
        ({"camera_info.yaml": ROS_YAML.replace(": 160", ": 320")}, "for 320×120.*--intrinsics"),
        ({"camera_info.yaml": None, "K.txt": "260 0 160 0 260 120 0 0 1"}, "another resolution.*--intrinsics"),
        ({"camera_info.yaml": None, "K.txt": PLAIN.replace(".", ",")}, "line 1 has 78,5; write decimals with a point"),
        ({"camera_info.yaml": None, "K.csv": PLAIN.replace(" ", ",").replace("131", "#N/A")}, "line 2.*#N/A"),
        ({"camera_info.yaml": None, "K.txt": PLAIN.replace("131", "nan")}, "nan where a number belongs"),
        ({"camera_info.yaml": None}, "--intrinsics"),
        ({"camera_info.yaml": ROS_YAML + "#" * 10**6}, "larger than 1 MB"),
        ({"camera_info.yaml": "k: !!python/object/apply:os.getcwd []"}, "cannot parse"),
        ({"camera_info.yaml": ROS_YAML + "distortion_model: equidistant\nd: [0.1, 0, 0, 0]"}, "equidistant"),
        ({"intrinsics.txt": PLAIN}, "choose one with --intrinsics"),
        ({"pose.txt": PLAIN}, "--no-pose"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, changes, cause):
    with pytest.raises(InputError, match=cause):
        read_frame(frame_folder(tmp_path, changes))


def test_what_is_only_doubtful_gets_a_warning(tmp_path, caplog):
    read_frame(frame_folder(tmp_path / "a", {"depth.png": DEPTH * 4}))
    assert "--depth-scale" in caplog.text
    read_frame(frame_folder(tmp_path / "b", {"camera_info.yaml": None, "K.txt": PLAIN.replace("78.5", "60")}))
    assert "--intrinsics" in caplog.text
    read_frame(frame_folder(tmp_path / "c", {"depth.npy": METRES / METRES.max()}))
    assert "scaled to 0–1" in caplog.text


def save_cloud(path, points, form):
    colors = COLOR.reshape(-1, 3)[: len(points)]
    if path.suffix == ".pcd":
        cloud = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(points.astype(float)))
        cloud.colors = o3d.utility.Vector3dVector(colors / 255)
        o3d.io.write_point_cloud(str(path), cloud, write_ascii=form == "ascii", compressed="compressed" in form)
        path.write_bytes(path.read_bytes().replace(b"WIDTH 19200\nHEIGHT 1\n", b"WIDTH 160\nHEIGHT 120\n"))
        return path
    rows = np.rec.fromarrays([*points.T, *colors.T], "<f4,<f4,<f4,u1,u1,u1")
    header = f"ply\nformat {form} 1.0\nelement vertex {len(points)}\n"
    header += "".join(f"property float {axis}\n" for axis in "xyz")
    header += "".join(f"property uchar {name}\n" for name in ("red", "green", "blue")) + "end_header\n"
    body = (
        "".join(" ".join(map(str, row)) + "\n" for row in rows.tolist()).encode() if form == "ascii" else rows.tobytes()
    )
    path.write_bytes(header.encode() + body)
    return path


POINTS = (CAMERA.rays * np.where(DEPTH > 0, METRES, np.nan)[..., None]).reshape(-1, 3)


@pytest.mark.parametrize(
    ("name", "form", "factor"),
    [
        ("a.pcd", "ascii", 1),
        ("a.pcd", "binary", 1),
        ("a.pcd", "binary_compressed", 1000),
        ("a.ply", "ascii", 1),
        ("a.ply", "binary_little_endian", (1, -1, -1)),
    ],
)
def test_an_organised_cloud_gives_back_its_camera(tmp_path, name, form, factor):
    path = save_cloud(tmp_path / name, POINTS * np.float32(factor), form)
    assert_is_the_scene(next(frames_in(path)).read())
    path.write_bytes(path.read_bytes()[:-3000])
    with pytest.raises(InputError, match="not a readable point cloud"):
        next(frames_in(path)).read()


def test_colour_in_the_text_that_pcl_writes(tmp_path):
    header = "VERSION 0.7\nFIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F F\nCOUNT 1 1 1 1\nWIDTH 160\nHEIGHT 120\n"
    packed = COLOR.reshape(-1, 3).astype(int) @ [65536, 256, 1] + 0xFF000000
    rows = "".join(f"{x} {y} {z} {rgb}\n" for (x, y, z), rgb in zip(POINTS, packed, strict=True))
    save(tmp_path, {"a.pcd": f"{header}VIEWPOINT 0 0 0 1 0 0 0\nPOINTS 19200\nDATA ascii\n{rows}"})
    assert_is_the_scene(next(frames_in(tmp_path / "a.pcd")).read())


def test_a_cloud_of_doubles_without_colour(tmp_path):
    o3d.t.io.write_point_cloud(str(tmp_path / "a.pcd"), o3d.t.geometry.PointCloud(POINTS.astype(float)))
    assert_is_the_scene(next(frames_in(tmp_path / "a.pcd")).read(), color=False)


def test_a_cloud_from_a_distorted_lens_keeps_its_shape(tmp_path):
    rays = Lens(CAMERA, "plumb_bob", (-0.1, 0, 0, 0, 0)).rays.reshape(-1, 3)
    points = rays * (-POSE[2, 3] / (rays @ POSE[2, :3]))[:, None]
    frame = next(frames_in(save_cloud(tmp_path / "a.pcd", points.astype(np.float32), "binary"))).read()
    assert (frame.depth > 0).mean() > 0.9
    assert np.abs(frame.points @ POSE[2, :3] + POSE[2, 3])[frame.depth > 0].max() < 1e-4


def test_a_cloud_without_its_grid_needs_intrinsics(tmp_path):
    path = save_cloud(tmp_path / "a.ply", POINTS[DEPTH.ravel() > 0], "binary_little_endian")
    with pytest.raises(InputError, match=r"not an organised cloud.*--intrinsics"):
        next(frames_in(path)).read()
    hints = Hints(intrinsics=frame_folder(tmp_path, {}) / "camera_info.yaml")
    assert np.abs(next(frames_in(path, hints)).read().depth - METRES).max() < 1e-4
    save(tmp_path, {"big.pcd": "WIDTH 5000\nHEIGHT 5000\n"})
    with pytest.raises(InputError, match="the limit"):
        next(frames_in(tmp_path / "big.pcd")).read()


class Messages:
    """ROS 1's or ROS 2's, to be written as a bag."""

    def __init__(self, is_ros1=False):
        self.is_ros1, self.rows = is_ros1, []
        self.store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_JAZZY)
        if is_ros1:
            self.store.register(
                get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage")
            )

    def make(self, name, *fields):
        return self.store.types[name.replace("/", "/msg/")](*fields)

    def header(self, time, frame):
        stamp = self.make("builtin_interfaces/Time", *divmod(round(time * 1e9), 10**9))
        return self.make("std_msgs/Header", *[0] * self.is_ros1, stamp, frame)

    def add(self, topic, time, message):
        serialise = self.store.serialize_ros1 if self.is_ros1 else self.store.serialize_cdr
        self.rows.append(
            (round(time * 1e9), topic, message.__msgtype__, bytes(serialise(message, message.__msgtype__)))
        )

    def image(self, topic, time, frame, pixels, encoding, lag=0.0):
        rows = np.pad(np.ascontiguousarray(pixels).view(np.uint8).reshape(len(pixels), -1), ((0, 0), (0, 8)))
        fields = *pixels.shape[:2], encoding, 0, rows.shape[1], rows.ravel()
        self.add(topic, time + lag, self.make("sensor_msgs/Image", self.header(time, frame), *fields))

    def compressed(self, topic, time, frame, form, content):
        data = np.frombuffer(content, np.uint8)
        self.add(topic, time, self.make("sensor_msgs/CompressedImage", self.header(time, frame), form, data))

    def info(self, topic, time, frame, camera):
        region = self.make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
        fields = "plumb_bob", np.zeros(5), camera.matrix.ravel(), np.eye(3).ravel(), np.zeros(12), 0, 0, region
        header = self.header(time, frame)
        self.add(topic, time, self.make("sensor_msgs/CameraInfo", header, camera.height, camera.width, *fields))

    def link(self, topic, time, parent, child, pose):
        shift, turn = self.make("geometry_msgs/Vector3", *pose[:3, 3]), quaternion_of(pose)
        transform = self.make("geometry_msgs/Transform", shift, self.make("geometry_msgs/Quaternion", *turn))
        stamped = self.make("geometry_msgs/TransformStamped", self.header(time, parent), child, transform)
        self.add(topic, time, self.make("tf2_msgs/TFMessage", [stamped]))

    def write(self, path):
        rows, kinds = sorted(self.rows), {topic: kind for _, topic, kind, _ in self.rows}
        if path.suffix == ".mcap":
            with path.open("wb") as file:
                writer = McapWriter(file, chunk_size=1)
                writer.start("ros1" if self.is_ros1 else "ros2")
                channels = {
                    t: writer.register_channel(t, "", writer.register_schema(k, "", b"")) for t, k in kinds.items()
                }
                for time, topic, _, content in rows:
                    writer.add_message(channels[topic], time, content, time)
                writer.finish()
            return path
        with rosbag1.Writer(path) if self.is_ros1 else rosbag2.Writer(path, version=8) as writer:
            connections = {t: writer.add_connection(t, kind, typestore=self.store) for t, kind in kinds.items()}
            for time, topic, _, content in rows:
                writer.write(connections[topic], time, content)
        return path


def realsense_ros(is_ros1=False):
    """Three frames, of which only the second shows the scene, from a camera that passes its pose then."""
    bag = Messages(is_ros1)
    for time in (10.0, 10.1, 10.2):
        depth, color = (DEPTH, COLOR) if time == 10.1 else (DEPTH + 50, 255 - COLOR)
        bag.image("/camera/aligned_depth_to_color/image_raw", time, "color", depth, "16UC1")
        bag.image("/camera/depth/image_rect_raw", time, "depth", depth + 9, "16UC1")
        bag.image("/camera/color/image_raw", time + 0.004, "color", color[..., ::-1], "bgr8", lag=0.25)
        bag.info("/camera/color/camera_info", time, "color", CAMERA)
        bag.info("/camera/depth/camera_info", time, "depth", Intrinsics.centred(90, 160, 120))
    bag.link("/tf_static", 9, "flange", "color", POSE)
    for time, x in ((10.0, -0.1), (10.3, 0.2)):
        bag.link("/tf", time, "base_link", "flange", np.eye(4) + np.eye(4, k=3) * x)
    return bag


@pytest.mark.parametrize(
    ("name", "is_ros1"), [("run.bag", True), ("run", False), ("run.mcap", False), ("run.mcap", True)]
)
def test_a_bag_pairs_its_images_by_stamp_and_takes_the_pose_from_tf(tmp_path, name, is_ros1):
    frames = list(frames_in(realsense_ros(is_ros1).write(tmp_path / name)))
    assert [saved.name for saved in frames] == ["run/000000", "run/000001", "run/000002"]
    assert frames[1].stamp == pytest.approx(10.1)
    assert_is_the_scene(frames[1].read())
    assert frames[1].read().T_base_camera == pytest.approx(POSE)


def test_a_recording_that_broke_off_is_read_up_to_the_break(tmp_path, caplog):
    bag = realsense_ros()
    bag.image("/later", 11, "", np.random.default_rng(0).integers(255, size=(300, 300), dtype=np.uint8), "mono8")
    path = bag.write(tmp_path / "run.mcap")
    path.write_bytes(path.read_bytes()[:-50_000])
    assert_is_the_scene(list(frames_in(path))[1].read())
    assert "was not closed" in caplog.text


@pytest.mark.parametrize("name", ["a.bag", "a.db3", "a.mcap", "a.mkv"])
@pytest.mark.parametrize("content", [b"", b"version https://git-lfs\n" * 9])
def test_a_file_that_is_no_recording_is_named(tmp_path, name, content):
    with pytest.raises(InputError, match=f"{name} is not a readable"):
        list(frames_in(save(tmp_path, {name: content}) / name))


def test_compressed_topics(tmp_path):
    bag, (scale, offset) = Messages(), (10100.0, -1009.0)
    quantised = np.where(DEPTH > 0, np.rint(scale / np.maximum(METRES, 0.2) + offset), 0).astype(np.uint16)
    content = struct.pack("<iff", 0, scale, offset) + cv2.imencode(".png", quantised)[1].tobytes()
    bag.compressed("/depth_to_rgb/image_raw/compressedDepth", 1, "rgb", "32FC1; compressedDepth png", content)
    jpeg = cv2.imencode(".jpg", COLOR[..., ::-1])[1].tobytes()
    bag.compressed("/rgb/image_raw/compressed", 1, "rgb", "bgra8; jpeg compressed bgr8", jpeg)
    bag.info("/rgb/camera_info", 1, "rgb", CAMERA)
    assert_is_the_scene(next(frames_in(bag.write(tmp_path / "run.mcap"))).read())


def test_depth_from_another_lens_is_registered_by_tf_or_used_alone(tmp_path, caplog):
    bag, wide, T_color_depth = Messages(), Intrinsics.centred(200, 320, 240), np.eye(4) + np.eye(4, k=3) * 0.05
    bag.image("/depth/image_raw", 1, "depth", table_with_box(wide, POSE @ T_color_depth)[0], "16UC1")
    bag.image("/rgb/image_raw", 1, "rgb", COLOR, "rgb8")
    bag.info("/depth/camera_info", 1, "depth", wide)
    bag.info("/rgb/camera_info", 1, "rgb", CAMERA)
    alone = next(frames_in(bag.write(tmp_path / "a.mcap"))).read()
    assert (alone.color, alone.intrinsics) == (None, wide)
    assert "lacks the TF" in caplog.text
    bag.link("/tf_static", 1, "rgb", "depth", T_color_depth)
    frame = next(frames_in(bag.write(tmp_path / "b.mcap"))).read()
    assert np.array_equal(frame.color, COLOR)
    assert np.mean(np.abs(frame.depth - METRES) < 0.001) > 0.97


def test_two_cameras_need_a_choice(tmp_path):
    bag = Messages()
    for name, depth, color in (("left", METRES, COLOR), ("right", METRES + 1, 255 - COLOR)):
        bag.image(f"/{name}/depth", 1, name, depth, "32FC1")
        bag.image(f"/{name}/image", 1, name, color, "rgb8")
        bag.info(f"/{name}/camera_info", 1, name, CAMERA)
    path = bag.write(tmp_path / "run.mcap")
    with pytest.raises(InputError, match="--depth-topic: /left/depth, /right/depth"):
        next(frames_in(path))
    assert_is_the_scene(next(frames_in(path, Hints(depth_topic="left/depth"))).read())
    with pytest.raises(InputError, match="--base-frame world"):
        next(frames_in(path, Hints(depth_topic="left/depth", base_frame="world"))).read()


def test_the_real_bin_needs_its_unit_and_has_its_pose(data):
    with pytest.raises(InputError, match=r"0\.0001 for 0\.1 mm"):
        next(frames_in(data / "frames/bin")).read()
    frames = {saved.name: saved.read() for saved in frames_in(data / "frames/bin", Hints(depth_scale=0.0001))}
    assert list(frames) == ["bin/background-0", "bin/input-0"]
    assert np.array_equal(frames["bin/input-0"].color, Image.open(data / "frames/bin/input-0.color.png"))
    assert np.median(frames["bin/input-0"].depth[200:400, 280:400]) == pytest.approx(0.8, abs=0.05)
    assert frames["bin/input-0"].T_base_camera == pytest.approx(
        np.loadtxt(data / "frames/bin/camera-0.pose.txt"), abs=1e-4
    )


def test_the_command_reads_the_real_examples(data, tmp_path):
    result = regrad(
        "perceive", data / "frames/bin", data / "recordings", "--every", 3, "--out", tmp_path, *QUICK, status=1
    )
    assert "--depth-scale" in result.stderr
    assert (tmp_path / "recordings/azure_kinect/recording/000000/overview.png").is_file()
    (realsense,) = (data / "recordings").glob("*/*.bag")
    regrad("perceive", realsense, "--every", 2, "--out", tmp_path, *QUICK)
    with np.load(tmp_path / realsense.stem / "000000/scene.npz") as stored:
        assert stored["color"].shape == (480, 640, 3)
    regrad(
        "perceive", "--depth", data / "frames/bin/input-0.depth.png", "--depth-scale", 1e-4, "--out", tmp_path, *QUICK
    )
    assert json.loads((tmp_path / "input-0/scene.json").read_text())["frame"] == "base"


def test_the_command_does_a_mixed_batch_past_its_bad_frames(tmp_path):
    frame_folder(tmp_path / "in/bad", {"depth.png": COLOR})
    frame_folder(tmp_path / "in/good", {"pose.npy": POSE})
    shutil.copytree(tmp_path / "in/good", tmp_path / "in/set/again")
    save_cloud(save(tmp_path / "in", {"LICENSE": "-", "cut.bag": b"#ROS"}) / "cloud.pcd", POINTS, "binary")
    realsense_ros().write(tmp_path / "in/run.mcap")
    result = regrad(
        "perceive", *sorted(tmp_path.glob("in/*")), "--every", 2, "--out", tmp_path / "out", *QUICK, status=1
    )
    for line, cause in zip(result.stderr.splitlines(), ("LICENSE", "colourised", "cut.bag"), strict=True):
        assert cause in line
    scenes = {
        str(path.parent.relative_to(tmp_path / "out")): json.loads(path.read_text())
        for path in tmp_path.rglob("scene.json")
    }
    frames = {"good": "base", "set/again": "base", "cloud": "camera", "run/000000": "base", "run/000002": "base"}
    assert {name: scene["frame"] for name, scene in scenes.items()} == frames
    assert len(scenes["good"]["objects"]) == len(scenes["cloud"]["objects"]) == 1


def test_the_command_takes_files_of_any_name(tmp_path):
    save(tmp_path, {"a.tiff": DEPTH * 8, "b.jpg": COLOR, "c": PLAIN, "d.json": POSE.tolist()})
    files = {"--depth": "a.tiff", "--color": "b.jpg", "--intrinsics": "c", "--pose": "d.json", "--out": "out"}
    options = [part for option, name in files.items() for part in (option, tmp_path / name)]
    regrad("perceive", *options, "--depth-scale", 0.000125, *QUICK)
    (found,) = json.loads((tmp_path / "out/a/scene.json").read_text())["objects"]
    assert found["centre"][:2] == pytest.approx([0, 0], abs=0.01)


def test_the_command_takes_a_bags_topics_and_frame_and_writes_what_the_manual_says(tmp_path):
    options = ["--depth-topic", "/camera/depth/image_rect_raw", "--info-topic", "/camera/color/camera_info"]
    options += ["--color-topic", "/camera/color/image_raw", "--base-frame", "flange", "--every", 3]
    bag = realsense_ros()
    bag.link("/tf_static", 9, "color", "depth", np.eye(4))
    regrad("perceive", bag.write(tmp_path / "run"), *options, "--out", tmp_path / "out", *QUICK)
    folder, manual = tmp_path / "out/run/000000", (Path(__file__).parents[1] / "docs/perception.md").read_text()
    scene = json.loads((folder / "scene.json").read_text())
    with np.load(folder / "scene.npz") as stored:
        assert stored["depth"] == pytest.approx(METRES + 0.059, abs=1e-4)
        assert stored["T_base_camera"] == pytest.approx(POSE)
        names = [*stored, *scene, *scene["objects"][0], *(path.name for path in folder.iterdir())]
    assert [name for name in names if f"`{name}`" not in manual] == []


def test_the_manuals_library_example(tmp_path, monkeypatch, capsys):
    save_frame(photograph(tower_and_neighbour())[0], tmp_path / "frames/first")
    monkeypatch.chdir(tmp_path)
    exec(doc_example("docs/perception.md", "read_frame("), {})
    assert "rests on" in (printed := capsys.readouterr().out)
    assert "grasp at" in printed
