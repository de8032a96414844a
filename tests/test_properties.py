"""Seeded properties of geometry, and of whatever is written and read back."""

import json

import numpy as np
import open3d as o3d
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial import Delaunay, KDTree
from std_msgs.msg import Header

from regrad import Frame, Grasp, Intrinsics, Scene, SceneObject, read_frame
from regrad.core.graph import SupportGraph
from regrad.core.polygons import footprint, inside
from regrad.core.poses import from_rpy, gap_between, transform
from regrad.drivers import simple_message, trx_s
from regrad.motion.nearness import near_any
from regrad.perception.orientations import orientations
from regrad.recording.snapshot import decode_scene, encode_scene
from regrad.robots.placement import CalibrationFile, read_calibration
from regrad.sensors.writing import save_frame
from regrad.sim.render.raster import rasterise
from regrad.teaching.demonstrations import read_demonstration, save_grasps
from regrad_ros import messages

CAMERA = Intrinsics.centred(40, 48, 32)
shares, seeds = st.floats(0, 1), st.integers(0, 2**32)
poses = st.builds(from_rpy, st.tuples(*[st.floats(-2, 2)] * 3), st.tuples(*[st.floats(-3, 3)] * 3))
pairs = st.tuples(st.integers(1, 4), st.integers(1, 4)).filter(lambda pair: pair[0] != pair[1])
graphs = st.dictionaries(pairs, st.integers(0, 64).map(lambda k: k / 64)).map(SupportGraph)
colors = st.none() | arrays(np.uint8, (32, 48, 3))
frames = st.builds(Frame, colors, arrays(np.uint16, (32, 48), elements=st.integers(300, 3900)), st.just(CAMERA), poses)
grasps = st.lists(st.builds(Grasp, poses, shares, shares, shares), max_size=2).map(tuple)


@st.composite
def scenes(draw):
    objects = tuple(SceneObject(i, draw(grasps), {"would hit the table": i}, {i % 4 + 1: 0.25}) for i in range(1, 5))
    instances = np.resize(np.arange(5, dtype=np.int32), (32, 48))
    return Scene(draw(frames), np.array([0, 0, 1, 0.5]), instances, objects, draw(graphs))


def numbers(scene):
    return [value for one in scene.objects for g in one.grasps for value in (*g.pose.ravel(), g.opening, g.score)]


@given(poses, poses, poses)
def test_the_gap_between_poses_is_the_same_from_any_frame(a, b, frame):
    assert gap_between(frame @ a, frame @ b) == pytest.approx(gap_between(b, a), abs=1e-6)


@given(frames)
def test_a_pixels_point_projects_back_onto_it(frame):
    points = frame.points.reshape(-1, 3)
    assert frame.pixels_of(points).tolist() == list(range(len(points)))
    assert np.abs(frame.beyond(points)).max() < 1e-5
    assert (frame.pixels_of(transform(frame.T_base_camera, -CAMERA.rays.reshape(-1, 3))) == -1).all()


@given(graphs)
def test_taking_objects_in_order_only_ever_takes_a_free_one(graph):
    remaining = graph.order(range(1, 5), float)
    while remaining:
        first = remaining.pop(0)
        assert all(first in graph.above(upper) for upper, lower in graph.edges if lower == first)
        graph = graph.without(first)


@given(seeds)
def test_inside_agrees_with_a_triangulation(seed):
    corners, points = np.random.default_rng(seed).normal(size=(2, 30, 2))
    assert (inside(points, footprint(corners)) == (Delaunay(corners).find_simplex(points) >= 0)).all()


@given(seeds)
def test_the_hands_orientations_are_rotations_and_one_pinches_a_rod_across(seed):
    rng = np.random.default_rng(seed)
    along = from_rpy((0, 0, 0), (0, 0, rng.uniform(0, 6)))[:3, :3]
    rod = rng.uniform(-1, 1, (300, 3)) * [0.1, 0.005, 0] @ along.T + 0.3
    axes = orientations(rod, np.tile([0.0, 0, 1], (300, 1)), np.arange(5), rng)
    assert np.abs(axes @ axes.swapaxes(2, 3) - np.eye(3)).max() < 1e-3
    assert np.linalg.det(axes) == pytest.approx(1, abs=1e-3)
    assert np.abs(axes[:, 4, :, 1] @ along[:, 1]).min() > 0.98


@given(seeds)
def test_the_rasteriser_sees_what_cast_rays_do_even_of_faces_that_reach_behind_the_camera(seed):
    triangles = np.random.default_rng(seed).normal((0, 0, 1), 1, (12, 3, 3)).astype(np.float32)
    scene = o3d.t.geometry.RaycastingScene(nthreads=1)
    scene.add_triangles(triangles.reshape(-1, 3), np.arange(36, dtype=np.uint32).reshape(-1, 3))
    hits = scene.cast_rays(np.concatenate([0 * CAMERA.rays, CAMERA.rays], axis=2))["t_hit"].numpy()
    depth = rasterise(triangles @ CAMERA.matrix.T, 32, 48, 100.0)[0]
    assert (np.abs(depth - np.where(hits < 100, hits, 0)) > 1e-3).sum() <= 1


@given(scenes())
def test_a_scene_survives_its_file_and_its_message(scene):
    saved, sent = decode_scene(encode_scene(scene), ""), messages.scene_of(messages.scene_message(scene, Header()))
    assert json.dumps(saved.to_json()) == json.dumps(scene.to_json())
    for copy in (saved, sent):
        assert numbers(copy) == pytest.approx(numbers(scene), abs=1e-6)
        assert (copy.graph, copy.objects[0].blockers) == (scene.graph, {2: 0.25})
        assert copy.objects[1].rejected == {"would hit the table": 2}
        assert copy.frame.T_base_camera == pytest.approx(scene.frame.T_base_camera)
        assert np.array_equal(copy.instances, scene.instances)
        assert np.array_equal(copy.frame.depth, scene.frame.depth)
        assert np.array_equal(copy.frame.color, scene.frame.color)


@settings(max_examples=20)
@given(frame=frames, shown=st.lists(poses, max_size=3))
def test_a_frame_and_its_demonstrations_survive_their_folder(tmp_path_factory, frame, shown):
    save_frame(folder := tmp_path_factory.mktemp("frame"), frame)
    save_grasps(folder, shown)
    read = read_frame(folder)
    assert (read.intrinsics, np.array_equal(read.color, frame.color)) == (CAMERA, True)
    assert np.abs(read.depth - frame.depth).max() < 1e-6
    assert read_demonstration(folder)[1] == pytest.approx(np.reshape(shown, (-1, 4, 4)), abs=1e-6)


@pytest.mark.filterwarnings("ignore:Gimbal lock")
@given(pose=poses)
def test_a_calibration_survives_its_file(tmp_path_factory, config, pose):
    figures = {"views": 20, "residual_px": 1e-05, "uncertainty_mm": 1.0, "uncertainty_degrees": 0.1}
    CalibrationFile.of(pose, format=1, mount="base", **figures).save(path := tmp_path_factory.mktemp("c") / "c.yaml")
    assert read_calibration(path, config.robot)[1].pose == pytest.approx(pose, abs=1e-6)


@given(arrays(float, (3, 6), elements=st.floats(-6, 6)), st.binary(max_size=5), st.integers(1, 70))
def test_wire_messages_survive_being_cut_anywhere(angles, arguments, size):
    def fed(decoder, stream):
        return [message for k in range(0, len(stream), size) for message in decoder.feed(stream[k : k + size])]

    points = b"".join(simple_message.Joints(11, 2, 0, k, row).encode() for k, row in enumerate(angles))
    assert np.array([one.angles for one in fed(simple_message.Decoder(), points)]) == pytest.approx(angles, abs=1e-5)
    heard = fed(trx_s.Decoder(), b"z\r".join([trx_s.encode(1, trx_s.TIMED_MOVE, arguments)] * 3))
    assert heard == [b"\xf1\0\x64" + arguments.ljust(5, b"\0")] * 3


@pytest.mark.parametrize("seed", range(5))
def test_points_by_a_surface_are_those_that_a_tree_finds(seed):
    rng = np.random.default_rng(seed)
    points, surface = rng.uniform(-0.2, 0.2, (20_000, 3)).astype(np.float32), rng.normal(0, 0.04, (1 + 50 * seed, 3))
    expected = (KDTree(surface).query(points)[0] < 0.03) & (points[:, 2] >= -0.08)
    assert expected.any()
    assert np.array_equal(near_any(points, surface, 0.03, -0.08), expected)
