"""The scenes and fixed conditions of the `clear` and `retrieve` benchmarks."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy import ndimage
from scipy.spatial.transform import Rotation

from regrad.core.arrays import unit
from regrad.core.box import Box
from regrad.core.choices import Split
from regrad.core.errors import InputError
from regrad.core.graph import SupportGraph
from regrad.core.methods import Methods
from regrad.core.poses import make_pose, orbit, shifted, transform
from regrad.motion.kinematics import Kinematics
from regrad.perception.perceiver import Perceiver
from regrad.robots.cell import CellFile
from regrad.robots.placement import Calibration
from regrad.sim.body import Body
from regrad.sim.layout import Layout
from regrad.sim.lifting import Trials
from regrad.sim.objects.folder import FolderLibrary
from regrad.sim.objects.library import Library, ProceduralLibrary
from regrad.sim.piles import HEAP, STACKS, Site, build_pile
from regrad.sim.render.raycast import RaycastRenderer
from regrad.sim.render.stage import Lighting
from regrad.sim.scenario import Scenario, cell_fixtures
from regrad.sim.support import support_graph
from regrad.sim.true_grasps import Surfaces
from regrad.sim.workcell import CAMERA

OBJECTS = (6, 12)
DISTANCE, TILT = (0.7, 1.0), (np.radians(20), np.radians(45))
AZIMUTH = np.radians(60)  # to either side of facing the robot
MAX_BIAS = 0.005
CALIBRATION_SHIFT, CALIBRATION_TURN = 0.002, np.radians(0.3)
SPREAD = 0.13
BORDER = 0.02  # m inside the workspace
SEARCHED_GRASPS, SEARCHED_POINTS, TRIED_GRASPS = 500, 4000, 40
MIN_VISIBLE = 200  # pixels of the target
MAX_DRAWS = 200


@dataclass(frozen=True)
class Setup:
    """What all scenes of a run share."""

    objects: Path | None
    split: Split
    seed: int
    methods: Methods
    animations: Path | None = None
    cell: str = "sim"
    gripper: str | None = None
    true_masks: bool = False
    true_graph: bool = False
    resume: Path | None = None

    def config(self) -> CellFile:
        return _config(self.cell, self.gripper)

    def library(self) -> Library:
        return _library(self.objects, self.split)

    def perceiver(self, gripper: str = "robotiq_2f85", workspace: Box | None = None) -> Perceiver:
        return _perceiver(gripper, workspace, self.methods)

    def describe(self, scenes: int) -> dict[str, object]:
        return {"objects": str(self.objects or f"procedural, {self.split}"), "scenes": scenes, "seed": self.seed}


@cache
def _library(objects: Path | None, split: Split) -> Library:
    return FolderLibrary(objects) if objects else ProceduralLibrary(split)


_perceiver, _config = cache(Perceiver), cache(CellFile.load)


class Trial:
    """One scene. Even numbers are heaps and odd ones stacks."""

    def __init__(
        self, setup: Setup, number: int, rng: Generator, count: int | None = None, library: Library | None = None
    ) -> None:
        config = setup.config()
        low, high = np.add(config.workspace.min, BORDER), np.subtract(config.workspace.max, BORDER)
        count = count or int(rng.integers(OBJECTS[0], OBJECTS[1] + 1))
        site = Site(Box(min=(low[0], low[1], config.table_height), max=tuple(high)), SPREAD)
        spare = count // 10 if count > OBJECTS[1] else 0  # a crowd seldom all stays, so it may end a little larger
        for _ in range(MAX_DRAWS):
            bodies = [Body.random((library or setup.library()).draw(rng), rng) for _ in range(count + spare)]
            layout = build_pile(bodies, cell_fixtures(config), site, STACKS if number % 2 else HEAP, rng)
            if len(layout.objects) >= count:
                break
        else:
            raise InputError(f"{count} of these objects do not fit in the workspace")
        middle = np.append(config.workspace.centre[:2], config.table_height + 0.05)
        true_pose = orbit(middle, rng.uniform(*DISTANCE), rng.uniform(*TILT), rng.uniform(-AZIMUTH, AZIMUTH))
        true_pose = config.calibration.pose if config.has_wrist_camera else true_pose
        turn = Rotation.from_rotvec(CALIBRATION_TURN * unit(rng.normal(size=3))).as_matrix()
        believed = true_pose @ make_pose(CALIBRATION_SHIFT * unit(rng.normal(size=3)), turn)
        self.config = config.changed("camera", calibration=Calibration.of(believed))
        self.config = self.config.changed("perception", **dict(setup.methods))
        self.scenario = Scenario(layout, true_pose, rng.uniform(-MAX_BIAS, MAX_BIAS), int(rng.integers(2**31)))
        self.graph: SupportGraph = support_graph(layout)
        self.numbers = range(1, len(layout.objects) + 1)
        self._lifts_alone = cache(self._search)

    def is_takeable(self, number: int) -> bool:
        return all(self._lifts_alone(n) for n in self.graph.above(number) | {number})

    def _search(self, number: int) -> bool:
        """Whether some grasp on the true shape lifts the object, alone on the table and turned as it started."""
        layout, rng, gripper = self.scenario.layout, np.random.default_rng(number), self.config.robot.gripper
        body, pose = layout.objects[number - 1]
        pose = shifted(pose, (0, 0, self.config.table_height - transform(pose, body.shape.outline)[:, 2].min()))
        alone = Layout(((body, pose),), layout.fixtures)
        found = Surfaces(alone, self.config.table_height, rng).sample_grasps(
            gripper, SEARCHED_GRASPS, rng, SEARCHED_POINTS
        )
        promise = found.antipodal - 3 * np.linalg.norm(found.poses[:, :3, 3] - pose[:3, 3], axis=1)
        trials = Trials(alone, gripper, hold_until_closing=True)
        return any(trials.run(found.grasp(k)).holds(1) for k in np.argsort(-promise)[:TRIED_GRASPS])

    def choose_target(self, rng: Generator) -> bool:
        """A visible, takeable object with something on it, and a point on it. False if there is none."""
        renderer, T_base_camera = RaycastRenderer(), self.scenario.T_mount_camera
        if self.config.has_wrist_camera:
            T_base_camera = Kinematics(self.config.robot).flange(np.array(self.config.look_poses[0])) @ T_base_camera
        renderer.set_stage(self.scenario.layout.props(), Lighting.studio())
        picture = renderer.render(T_base_camera, CAMERA, with_color=False)
        for number in rng.permutation(self.numbers).tolist():
            mask = picture.labels == number
            if self.graph.above(number) and mask.sum() >= MIN_VISIBLE and self.is_takeable(number):
                pixel = np.unravel_index(ndimage.distance_transform_edt(mask).argmax(), mask.shape)
                point = transform(T_base_camera, CAMERA.rays[pixel] * picture.depth[pixel])
                self.scenario = replace(self.scenario, target=number, target_point=point)
                return True
        return False


def retrieval_trial(setup: Setup, number: int) -> Trial:
    rng = np.random.default_rng([setup.seed, number])
    for _ in range(MAX_DRAWS):
        if (trial := Trial(setup, number, rng)).choose_target(rng):
            return trial
    raise InputError(f"{MAX_DRAWS} piles of these objects had no takeable object under another")
