"""A scene's grasp labels, in space and in the image."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from regrad.core.arrays import Array
from regrad.core.poses import invert, transform
from regrad.dataset.records import GraspLabels, View
from regrad.robots.gripper import Gripper
from regrad.sim.layout import Layout
from regrad.sim.lifting import Trials
from regrad.sim.surroundings import TABLE_HEIGHT
from regrad.sim.true_grasps import Surfaces

MAX_VIEW_ANGLE = np.radians(30)
PAD_WIDTH = 0.02  # m; of the rectangles, and about that of any parallel gripper's pads
HIDDEN = 0.03  # m behind another object's surface, at which a grasp is out of sight


def label_grasps(layout: Layout, gripper: Gripper, count: int, lifts: int, rng: Generator) -> GraspLabels:
    labels = GraspLabels.none(len(layout.objects))
    if not count:
        return labels
    found = Surfaces(layout, TABLE_HEIGHT, rng).sample_grasps(gripper, count, rng)
    centres = np.array([pose[:3, 3] for _, pose in layout.objects])
    distances = np.linalg.norm(found.poses[:, :3, 3] - centres[found.owners - 1], axis=1)
    centre = np.ones(len(distances), np.float32)
    for owner in np.unique(found.owners):
        own = distances[found.owners == owner]
        centre[found.owners == owner] = (own.max() - own) / np.ptp(own) if np.ptp(own) else 1
    lifted, disturbed = np.full(len(centre), -1, np.int8), np.zeros((len(centre), len(centres)), bool)
    if lifts:
        trials = Trials(layout, gripper)
        for index in rng.permutation(len(centre))[:lifts]:
            lift, owner = trials.run(found.grasp(index)), int(found.owners[index])
            lifted[index] = lift.holds(owner)
            disturbed[index, [number - 1 for number in lift.moved - {owner}]] = True
    return replace(labels, **vars(found), centre=centre, lifted=lifted, disturbed=disturbed)


def rectangles(grasps: GraspLabels, view: View) -> tuple[Array, Array]:
    """The grasps whose approach is within 30° of the camera's axis: their indices, and (N, 5) rectangles.

    A rectangle is x, y, w, h, degrees, from OpenCV's `minAreaRect` around the projected ends of the two pads, so
    w is not always the opening. Grasps outside the image or hidden by another object are left out.
    """
    poses = invert(view.T_world_camera) @ grasps.poses
    pixels = np.rint(view.intrinsics.project(poses[:, :3, 3])).astype(int)
    inside = ((pixels >= 0) & (pixels < view.depth.shape[::-1])).all(axis=1)
    indices = np.flatnonzero(inside & (poses[:, 2, 2] >= np.cos(MAX_VIEW_ANGLE)))
    columns, rows = pixels[indices].T
    is_hidden = (view.labels[rows, columns] != grasps.owners[indices]) & (
        view.depth[rows, columns] / 1000 < poses[indices, 2, 3] - HIDDEN
    )
    indices, boxes = indices[~is_hidden], []
    for index in indices:
        corners = np.array(
            [(x * PAD_WIDTH / 2, y * grasps.openings[index] / 2, 0.01) for x in (-1, 1) for y in (-1, 1)]
        )
        centre, size, degrees = cv2.minAreaRect(
            view.intrinsics.project(transform(poses[index], corners)).astype(np.float32)
        )
        boxes.append((*centre, *size, degrees))
    return indices, np.array(boxes).reshape(-1, 5)
