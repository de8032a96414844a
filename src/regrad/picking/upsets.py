"""What a fixed camera sees of a pile that a pick has upset. Things can roll far, even against the arm's shoulder."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from regrad.core.arrays import Array, Mask, one_per_voxel
from regrad.core.frame import Frame
from regrad.core.scene import Scene
from regrad.motion.obstacles import CELL
from regrad.picking.cell import Cell

ARRIVED = 0.015  # m nearer than the look saw, for a surface to be new
JOINED = 0.025  # m between points of one object
SPECK = np.ones((5, 5), np.uint8)  # pixels; the noise at an edge is thinner
MIN_PIXELS = 60
PAUSE, MAX_PAUSES = 0.4, 10  # s; what moves by less than ARRIVED in that time is at rest


def is_upset(scene: Scene, picked: int, now: Frame, held: Array) -> bool:
    """Whether an object other than the picked one has left its place, or something has turned up."""
    has_gone = patches(nearer(now, scene.frame) & (scene.instances > 0) & (scene.instances != picked))
    return bool(has_gone.sum() > MIN_PIXELS or len(strays(scene.frame, now, held)))


def at_rest(cell: Cell, frame: Frame) -> Frame:
    """The first glance that shows the same as the one before it, or else the last."""
    for _ in range(MAX_PAUSES):
        cell.pause(PAUSE)
        before, frame = frame, cell.glance()
        if patches(changed(before, frame)).sum() < MIN_PIXELS:
            break
    return frame


def strays(look: Frame, now: Frame, held: Array) -> Array:
    """Surface that was not there at the look, and is not of the held object, whose points are given."""
    points = now.points[patches(nearer(look, now))]
    points = points[one_per_voxel(points, CELL / 2)]
    return np.asarray(points[KDTree(held).query(points, distance_upper_bound=JOINED)[0] > JOINED])


def nearer(before: Frame, after: Frame) -> Mask:
    return np.asarray((after.depth > 0) & (after.depth < before.depth - ARRIVED))


def changed(before: Frame, after: Frame) -> Mask:
    return nearer(before, after) | nearer(after, before)


def patches(pixels: Mask) -> Mask:
    """Without the specks that noise makes."""
    return np.asarray(cv2.morphologyEx(pixels.astype(np.uint8), cv2.MORPH_OPEN, SPECK) > 0)
