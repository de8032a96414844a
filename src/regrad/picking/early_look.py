"""Using a scene that was perceived while the arm came back from a drop zone."""

from dataclasses import replace

import numpy as np

from regrad.core.box import Box
from regrad.core.frame import Frame
from regrad.core.scene import Scene
from regrad.picking.upsets import ARRIVED, MIN_PIXELS, changed, patches


def brought_up_to_date(early: Scene, now: Frame, workspace: Box) -> Scene | None:
    """With the present depth. None if anything in the workspace has moved since, or was hidden by the arm."""
    then = early.frame
    was_inside, is_inside = (workspace.contains(frame.points) & (frame.depth > 0) for frame in (then, now))
    differs = (was_inside | is_inside) & (changed(then, now) | (then.depth == 0))
    frame = Frame(then.color, now.depth, now.intrinsics, now.T_base_camera, check_unit=False)
    # At an edge, a pixel that was the object's can now show what lies far behind it.
    scene = replace(early, frame=frame, instances=early.instances * (np.abs(now.depth - then.depth) < ARRIVED))
    if patches(differs).sum() >= MIN_PIXELS or not all(len(scene.points(i)) for i in scene.ids):
        return None
    return scene
