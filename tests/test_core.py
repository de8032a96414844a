import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from regrad import Frame, InputError, Intrinsics
from regrad.core.graph import SupportGraph
from regrad.core.poses import from_quaternion, from_rpy, invert, look_at, quaternion_of, transform
from regrad.core.shares import plain, ratio, share

triples = st.tuples(*[st.floats(-3, 3)] * 3)
edge_sets = st.sets(st.tuples(st.integers(1, 7), st.integers(1, 7)).filter(lambda edge: edge[0] != edge[1]))
CAMERA = Intrinsics.centred(50, 64, 48)
FLAT = np.full((48, 64), 0.8)


@given(triples, triples)
def test_poses_invert_and_survive_quaternions(position, rpy):
    pose = from_rpy(position, rpy)
    assert invert(pose) == pytest.approx(np.linalg.inv(pose), abs=1e-9)
    assert from_quaternion(position, quaternion_of(pose)) == pytest.approx(pose, abs=1e-9)


def test_a_camera_looks_along_z_with_y_down():
    assert transform(invert(look_at((2, 0, 0), (0, 0, 0))), np.array([0, 0, 1])) == pytest.approx([0, -1, 2])


@given(edge_sets)
def test_order_lists_everything_and_breaks_only_edges_in_cycles(edges):
    graph = SupportGraph.certain(edges)
    order = graph.order(range(1, 8), float)
    assert sorted(order) == list(range(1, 8))
    for upper, lower in edges:
        assert order.index(upper) < order.index(lower) or lower in graph.above(upper)


def test_order_heeds_a_doubtful_edge_over_height():
    assert SupportGraph({(1, 2): 0.4}).order([1, 2], float) == [1, 2]


def test_millimetres_metres_and_missing_readings_agree():
    metres = FLAT.copy()
    metres[0, :3] = np.nan, np.inf, -1
    millimetres = np.full((48, 64), 800, np.uint16)
    millimetres[0, :3] = 0
    assert Frame(None, metres, CAMERA).depth == pytest.approx(Frame(None, millimetres, CAMERA.matrix).depth)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((None, FLAT * 0, CAMERA), "empty"),
        ((None, FLAT * 1000, CAMERA), "another unit"),
        ((None, FLAT.astype(np.uint8), CAMERA), "8-bit"),
        ((np.zeros((10, 10, 3), np.uint8), FLAT, CAMERA), "10×10 but the depth image is 64×48"),
        ((None, FLAT, Intrinsics.centred(500, 640, 480)), "are for 640×480"),
        ((None, FLAT, Intrinsics.centred(500, 640, 480).matrix), "another resolution"),
        ((None, FLAT, CAMERA.matrix.T), "nine numbers"),
        ((None, FLAT, CAMERA, np.eye(4) * 2), "not a rigid transform"),
    ],
)
def test_a_bad_frame_is_refused_with_its_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        Frame(*arguments)


def test_intervals():
    assert plain({"x": share(8, 10)}) == {"x": 80, "intervals": {"x": [49.0, 94.3]}, "counts": {"x": [8, 10]}}
    assert ratio([5, 5], [5, 5]).low < 80
    assert str(ratio([3, 0], [4, 0])) == "75  (3 of 4)"
    assert ratio([0, 10] * 5, 10).low < share(50, 100).low  # failures that come by the scene say less
