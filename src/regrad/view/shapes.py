"""A scene, a cell and a plan as shapes in space, for RViz and the web page alike."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from regrad.core.arrays import Array, unit
from regrad.core.box import Box
from regrad.core.poses import basis_along, invert, transform
from regrad.core.scene import Scene
from regrad.motion.kinematics import Kinematics
from regrad.picking.choice import MIN_SCORE
from regrad.robots.cell import CellFile
from regrad.robots.gripper import Gripper
from regrad.robots.hand_model import hand_model
from regrad.robots.model import hull_triangles
from regrad.view.overview import FAINT, PALETTE, PAPER, Color, backdrop, color_of

MAX_POINTS = 120_000
SHOWN_HANDS = 2
LABEL_RISE = 0.025  # m
ARROW_HEAD = 0.014
PATH_COLOR, OBSTACLE_COLOR = (255, 235, 59), (235, 110, 100)
ZONE_COLORS = {"aside": (176, 182, 188), "delivery": (120, 190, 130)}


@dataclass(frozen=True, eq=False)
class Lines:
    group: str
    segments: Array
    """(N, 2, 3)"""
    color: Color


@dataclass(frozen=True, eq=False)
class Solid:
    group: str
    triangles: Array
    color: Color


@dataclass(frozen=True, eq=False)
class Label:
    group: str
    position: Array
    text: str


Shape = Lines | Solid | Label


def cloud(scene: Scene, selected: int | None = None) -> tuple[Array, Array]:
    """Points and their colours: objects in their own, and the rest as the camera saw it."""
    step = int(np.ceil((scene.instances.size / MAX_POINTS) ** 0.5))
    frame, every = scene.frame, np.s_[::step, ::step]
    seen = frame.depth[every] > 0
    owners, photo = scene.instances[every][seen], backdrop(frame)[every][seen]
    own = 0.75 * PALETTE[(owners - 1) % len(PALETTE)] + 0.25 * photo
    if selected:
        own = np.where(owners[:, None] == selected, 0.5 * own + 127, 0.7 * own)
    return frame.points[every][seen], np.where(owners[:, None] > 0, own, 0.5 * photo).astype(np.uint8)


def scene_shapes(scene: Scene, gripper: Gripper) -> list[Shape]:
    """Ids with their place in the order, an arrow to what each rests on, and the best grasps of free objects."""
    up, hand = scene.plane[:3], hand_model(gripper)
    spots = {i: scene.centre(i) + up * ((scene.points(i) - scene.centre(i)) @ up).max() for i in scene.ids}
    shapes: list[Shape] = [
        Label("ids", spots[i] + LABEL_RISE * up, f"{i} ({_ordinal(k)})") for k, i in enumerate(scene.order, 1)
    ]
    shapes += [Lines("graph", _arrow(spots[a], spots[b]), PAPER) for a, b in sorted(scene.graph.edges) if b in spots]
    best = {i: scene.object(i).grasps[0] for i in scene.graph.free(scene.order) if scene.object(i).grasps}
    for i in [i for i in best if best[i].score >= MIN_SCORE][:SHOWN_HANDS]:
        T_scene_hand = best[i].pose @ gripper.T_grasp_gripper(best[i].width)
        poses = hand.link_poses({gripper.joint: gripper.position_at(best[i].opening)})
        parts = [
            transform(T_scene_hand @ poses[link.name], hull_triangles(s)) for link in hand.links for s in link.shapes
        ]
        shapes.append(Solid("grasps", np.concatenate(parts), color_of(i)))
    return shapes


def cell_shapes(config: CellFile) -> list[Shape]:
    shapes: list[Shape] = [Lines("workspace", _edges(config.workspace), FAINT)]
    shapes += [Lines("obstacles", _edges(box), OBSTACLE_COLOR) for box in config.fixed_obstacles]
    for zone in config.drop_zones:
        box = Box(min=(*zone.min, config.table_height), max=(*zone.max, config.table_height + 0.002))
        shapes += [Lines("zones", _edges(box), ZONE_COLORS[zone.use]), Label("zones", box.centre, zone.use)]
    return shapes


def path_shapes(kinematics: Kinematics, positions: Array) -> list[Shape]:
    """The way of the point between the fingertips."""
    if len(positions) < 2:
        return []
    tip = invert(kinematics.robot.flange_pose(np.eye(4), 0))[:, 3]
    points = np.array([kinematics.flange(joints)[:3] @ tip for joints in positions])
    return [Lines("path", np.stack([points[:-1], points[1:]], axis=1), PATH_COLOR)]


def _ordinal(number: int) -> str:
    return f"{number}{'th' if number // 10 % 10 == 1 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


def _edges(box: Box) -> Array:
    return np.array([pair for pair in combinations(box.corners, 2) if np.count_nonzero(pair[0] != pair[1]) == 1])


def _arrow(start: Array, end: Array) -> Array:
    barbs = basis_along(unit(end - start)) @ np.array([(1, 0, -2), (-1, 0, -2), (0, 1, -2), (0, -1, -2)]).T
    return np.array([(start, end), *((end, end + ARROW_HEAD / 2 * barb) for barb in barbs.T)])
