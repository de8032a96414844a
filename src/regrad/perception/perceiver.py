"""Frame in, Scene out."""

from pathlib import Path

import numpy as np

from regrad.core.arrays import Array
from regrad.core.box import Box
from regrad.core.errors import InputError
from regrad.core.frame import Frame
from regrad.core.methods import Methods
from regrad.core.processes import keep_memory
from regrad.core.scene import Scene
from regrad.perception.by_name import make_grasp_detector, make_relation_model, make_segmenter
from regrad.perception.cloud import Cloud
from regrad.perception.plane import find_plane
from regrad.perception.tabletop import Tabletop
from regrad.robots.gripper import Gripper

MAX_OBJECTS = 200
MAX_ID = 65535  # instances.png has sixteen bits


class Perceiver:
    """Finds objects, what rests on what, and grasps.

    Args:
        gripper: A built-in gripper's name, or the path of a gripper file.
        workspace: Where to look for objects, in the scene's frame. By default, anywhere on the supporting plane.
        methods: Which method each stage uses.
    """

    def __init__(
        self,
        gripper: str | Path | Gripper = "robotiq_2f85",
        workspace: Box | None = None,
        methods: Methods | None = None,
    ) -> None:
        self.gripper, self.workspace = gripper if isinstance(gripper, Gripper) else Gripper.load(gripper), workspace
        methods = methods or Methods()
        self.segmenter, self.relation_model = make_segmenter(methods), make_relation_model(methods)
        self.grasp_detector = make_grasp_detector(methods, self.gripper)
        keep_memory()

    def perceive(self, frame: Frame, instances: Array | None = None, thorough: bool = False) -> Scene:
        """`instances`, if given, are (H, W) object ids with 0 for no object, and replace the segmenter's.

        `thorough` searches about four times as long on the free objects that have no sure grasp.
        """
        table = Tabletop(frame, find_plane(frame, self.workspace), self.workspace)
        instances = self.segmenter.segment(table) if instances is None else _checked(instances, frame)
        if instances.max() > MAX_OBJECTS and (count := np.count_nonzero(np.unique(instances))) > MAX_OBJECTS:
            raise InputError(f"the frame has {count} objects, and the limit is {MAX_OBJECTS}")
        cloud = Cloud(table, instances)
        graph = self.relation_model.relate(cloud)
        return Scene(frame, table.plane, instances, tuple(self.grasp_detector.detect(cloud, graph, thorough)), graph)


def _checked(instances: Array, frame: Frame) -> Array:
    if instances.shape != frame.depth.shape or instances.dtype.kind not in "uib":
        raise InputError(
            f"the masks must be one channel of whole ids of the depth image's shape {frame.depth.shape}, "
            f"not {instances.dtype} of shape {instances.shape}"
        )
    if not 0 <= instances.min() <= instances.max() <= MAX_ID:
        raise InputError(f"the masks' ids must be from 0 to {MAX_ID}")
    return np.asarray(instances.astype(np.int32) * (frame.depth > 0))
