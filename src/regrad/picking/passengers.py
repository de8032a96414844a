"""Noticing that a second object left the pile with the one that was picked."""

from scipy.spatial import KDTree

from regrad.core.scene import Scene
from regrad.perception.tracking import MIN_ARRIVED, seen_through

GONE = 0.7  # of its surface is now seen through
TOUCHING = 0.015  # m
MIN_SHARE = 0.2  # of the picked object's pixels; a smaller mask is likelier to have been a part of it
STRIDE = 7


def passengers(before: Scene, after: Scene, picked: int) -> list[int]:
    """Objects that touched the picked one and are gone, if nothing has turned up that could be them."""
    fresh = [after.points(i)[::STRIDE] for i in after.ids if i not in before.ids]
    if any(seen_through(points, before.frame) > MIN_ARRIVED for points in fresh):
        return []
    own = before.points(picked)[::STRIDE]
    missing = {i: before.points(i)[::STRIDE] for i in before.ids if i != picked and i not in after.ids}
    return [
        i
        for i, points in missing.items()
        if len(points) > MIN_SHARE * len(own)
        and seen_through(points, after.frame) > GONE
        and KDTree(own).query(points)[0].min() < TOUCHING
    ]
