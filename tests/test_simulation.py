from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import CAMERA, box, on_table, tower_and_neighbour

from regrad import Grasp
from regrad.core.choices import Preset, Split
from regrad.core.poses import from_rpy, orbit, shifted, transform
from regrad.dataset.presets import build_scene
from regrad.sim import noise
from regrad.sim.lifting import Trials
from regrad.sim.objects.library import ProceduralLibrary
from regrad.sim.render.choose import render_device
from regrad.sim.render.raycast import RaycastRenderer
from regrad.sim.render.stage import Lighting
from regrad.sim.render.vulkan import VulkanRenderer
from regrad.sim.scenario import demo_scenario
from regrad.sim.support import literal_support_graph, support_graph
from regrad.sim.true_grasps import Surfaces, antipodal_score
from regrad.sim.workcell import Workcell

LEAN = 0.35
PLANK = (0.02, 0.08, 0.2)
PLANK_X, PLANK_Z = 0.1 * np.sin(LEAN) + 0.01 * np.cos(LEAN), 0.1 * np.cos(LEAN) + 0.01 * np.sin(LEAN)
CASES = {
    "tower": (lambda: tower_and_neighbour(), {(2, 1), (3, 2)}),
    "bridge": (
        lambda: on_table(
            *(box((0.04, 0.06, 0.06), (x, 0, 0.03)) for x in (-0.08, 0.08)), box((0.22, 0.05, 0.02), (0, 0, 0.07))
        ),
        {(3, 1), (3, 2)},
    ),
    "leaning": (
        lambda: on_table(
            box((0.1, 0.1, 0.25), (0.05, 0, 0.125), mass=3), box(PLANK, (-PLANK_X, 0, PLANK_Z), (0, LEAN, 0))
        ),
        {(2, 1)},
    ),
    "leaning on each other": (
        lambda: on_table(*(box(PLANK, (-k * PLANK_X, 0, PLANK_Z), (0, k * LEAN, 0)) for k in (-1, 1))),
        {(1, 2), (2, 1)},
    ),
    "only touching": (lambda: on_table(*(box((0.06, 0.06, 0.1), (x, 0, 0.05)) for x in (-0.03, 0.03))), set()),
}


@pytest.mark.parametrize("label", [support_graph, literal_support_graph])
@pytest.mark.parametrize("case", CASES)
def test_hand_built_graphs(case, label):
    build, edges = CASES[case]
    assert label(build()).edges == edges


@pytest.mark.parametrize("label", [support_graph, literal_support_graph])
def test_drift_makes_no_edge(label):
    layout = CASES["only touching"][0]()
    layout.objects[0][1][2, 3] += 0.02  # it falls whatever is removed
    assert label(layout).edges == set()


def test_the_fast_graph_is_the_literal_one_on_generated_piles():
    layouts = [build_scene(Preset.MIXED, ProceduralLibrary(Split.TRAIN), np.random.default_rng(k), 9) for k in range(6)]
    fast, literal = ([label(layout).edges for layout in layouts] for label in (support_graph, literal_support_graph))
    assert sum(map(len, literal)) > 15
    assert sum(len(a ^ b) for a, b in zip(fast, literal, strict=True)) <= 1


def render(renderer, layout, pose):
    renderer.set_stage(layout.props(), Lighting.studio())
    return renderer.render(pose, CAMERA)


def test_ray_casting_gives_the_exact_depth_and_outline():
    picture = render(RaycastRenderer(), on_table(box((0.2, 0.1, 0.1), (0, 0, 0.05))), orbit((0, 0, 0), 1.1, 0, 0))
    assert (picture.depth[240, 320], picture.depth[20, 20]) == pytest.approx((1.0, 1.1), abs=2e-4)
    assert (picture.labels == 1).sum() == pytest.approx(0.2 * 525 * 0.1 * 525, rel=0.03)


def test_the_two_renderers_agree():
    try:
        render_device()
    except RuntimeError:
        pytest.skip("SAPIEN finds no Vulkan device")
    layout, pose = tower_and_neighbour(), orbit((0, 0, 0), 0.7, 0.7, 0.4)
    cast, drawn = (render(renderer, layout, pose) for renderer in (RaycastRenderer(), VulkanRenderer()))
    assert (cast.labels == drawn.labels).mean() > 0.999
    assert np.percentile(np.abs(cast.depth - drawn.depth), 99.5) < 2e-4
    difference = np.abs(cast.color.astype(int) - drawn.color)
    assert difference[cast.labels > 0].mean() < 5
    assert difference[(cast.labels > 0) & (cast.labels < 5)].mean() < 10


def step_image():
    depth = np.full((120, 160), 1.0, np.float32)
    depth[30:90, 50:110] = 0.8
    return depth, (depth < 0.9).astype(np.uint8)


def test_the_benchmarks_noise_is_as_stated():
    noisy, _ = noise.protocol(*step_image(), 525, np.random.default_rng(0))
    assert (noisy[:25].std(), noisy[35:85, 55:105].std()) == pytest.approx((0.0015, 0.0015 * 0.64), rel=0.06)
    assert 0.3 < (noisy[30, 50:110] == 0).mean() < 0.7


def test_structured_light_has_steps_and_a_shadow_on_one_side():
    noisy, _ = noise.structured_light(*step_image(), 525, np.random.default_rng(1))
    assert len(np.unique(noisy[:25])) < 8
    lit, dark = sorted((noisy[40:80, side] == 0).mean() for side in (np.s_[44:49], np.s_[111:116]))
    assert lit < 0.1 < 0.4 < dark


def test_time_of_flight_has_flying_pixels_only_at_edges():
    depth, labels = step_image()
    noisy, _ = noise.time_of_flight(depth, labels, 525, np.random.default_rng(2))
    flying = (noisy > 0.82) & (noisy < 0.98)
    assert flying.sum() > 50
    assert not flying[cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((5, 5))) == 0].any()


@pytest.mark.parametrize("sensor", noise.SENSORS.values())
def test_noise_is_seeded_and_leaves_its_input_alone(sensor):
    depth, labels = step_image()
    first, second = (sensor(depth, labels, 525, np.random.default_rng(3))[0] for _ in range(2))
    assert np.array_equal(first, second)
    assert np.array_equal(depth, step_image()[0])
    assert not np.array_equal(first, depth)


def from_above(z):
    return Grasp(from_rpy((0, 0, z), (np.pi, 0, 0)), 0.08, 0.05, 1)


@pytest.mark.parametrize(("mass", "holds"), [(2.5, True), (5.5, False)])
def test_the_grip_holds_by_friction_alone(gripper, mass, holds):
    """Two pads at 40 N and a friction of 0.6 carry 4.9 kg."""
    layout = on_table(box((0.05, 0.05, 0.08), (0, 0, 0.04), mass=mass, friction=0.4))
    assert Trials(layout, gripper).run(from_above(0.06)).holds(1) == holds


def test_a_lift_reports_what_else_moved(gripper):
    layout = on_table(box((0.2, 0.05, 0.05), (0, 0, 0.025)), box((0.03, 0.03, 0.03), (0.075, 0, 0.065), mass=0.02))
    lift = Trials(layout, gripper).run(from_above(0.035))
    assert (lift.holds(1), lift.moved, lift.is_clean(1, set()), lift.is_clean(1, {2})) == (True, {1, 2}, False, True)


def test_the_antipodal_score_multiplies_the_two_contacts():
    assert antipodal_score(np.array([-0.02, -0.019, 0, 0.02]), np.array([-1, -0.6, 0, 0.5])) == pytest.approx(0.8 * 0.5)


def test_true_grasps_fit_the_hand_and_the_best_are_square(gripper):
    rng, size = np.random.default_rng(0), np.array([0.15, 0.04, 0.12])
    found = Surfaces(on_table(box(size, (0, 0, 0.06))), 0.0, rng).sample_grasps(gripper, 300, rng)
    assert len(found.poses) == 300
    assert (found.widths < found.openings).all()
    best = found.antipodal > 0.8
    assert best.any()
    assert np.abs(found.poses[best, 1, 1]).min() > 0.85
    for side in (-0.5, 0.5):
        tips = (
            found.poses[:, :3, 3]
            + side * found.openings[:, None] * found.poses[:, :3, 1]
            + 0.01 * found.poses[:, :3, 2]
        )
        assert (tips[:, 2] > 0).all()
        assert (np.abs(tips - [0, 0, 0.06]) > size / 2).any(axis=1).all()


def test_a_bottle_that_rocks_in_the_cell_comes_to_rest_upright(config):
    scenario, rng = demo_scenario(config), np.random.default_rng(0)
    (bottle,) = (body for body, _ in scenario.layout.objects if body.shape.category == "bottle")
    for heading in rng.uniform(0, 2 * np.pi, 6):  # it balances at about 22°
        pose = from_rpy((0, 0, 0), (np.radians(8), 0, heading)) @ from_rpy((0, 0, 0), (0, 0, rng.uniform(0, 1)))
        pose = shifted(pose, (0.4, -0.5, -transform(pose, bottle.shape.outline)[:, 2].min()))
        world = Workcell(config, replace(scenario, layout=replace(scenario.layout, objects=((bottle, pose),)))).world
        assert world.settle(10.0)
        assert world.pose(1)[2, 2] > 0.999
