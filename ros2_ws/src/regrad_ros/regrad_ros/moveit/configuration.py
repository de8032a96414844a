"""MoveIt's whole configuration, made from the robot."""

from itertools import combinations
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
import yaml

from regrad.motion.embedded import SEARCH_STEP
from regrad.motion.timing import SAMPLE_TIME
from regrad.robots.robot import NEIGHBOURS, Robot
from regrad.robots.urdf import ROBOT_NAME, to_urdf
from regrad_ros.moveit.requests import GROUP, Setup

PLANNING_TIME = 2.0  # s for one search
IK_TIME = 0.02  # s; a step along a line converges at once or not at all
CORNER_CUT = 0.005  # rad that timing may leave the path by; MoveIt's own 0.1 cuts through obstacles
MIN_MOVE = 1e-4  # rad; timing drops waypoints that are closer together


def write_setup(robot: Robot, speed_share: float, folder: Path) -> Setup:
    path = folder / "moveit.yaml"
    # Only a wildcard reaches a node in a namespace.
    path.write_text(yaml.safe_dump({"/**": {"ros__parameters": _parameters(robot, speed_share, folder)}}))
    return Setup(str(path), robot.base, robot.arm.flange, robot.joint_names)


def to_srdf(robot: Robot) -> str:
    root = Element("robot", name=ROBOT_NAME)
    SubElement(SubElement(root, "group", name=GROUP), "chain", base_link=robot.base, tip_link=robot.arm.flange)
    for first, second in combinations([link.name for link in robot.model.links if link.shapes], 2):
        if abs(robot.bodies[first] - robot.bodies[second]) < NEIGHBOURS:
            SubElement(root, "disable_collisions", link1=first, link2=second, reason="Adjacent")
    return tostring(root, encoding="unicode")


def _parameters(robot: Robot, speed_share: float, mesh_folder: Path) -> dict[str, Any]:
    """MoveIt refuses an int or a NumPy number where it wants a float."""
    limits = {
        joint.name: {
            "has_velocity_limits": True,
            "max_velocity": float(joint.max_speed),
            "has_acceleration_limits": True,
            "max_acceleration": float(robot.arm.max_acceleration),
        }
        for joint in robot.joints
    }
    kinematics = {
        "kinematics_solver": "kdl_kinematics_plugin/KDLKinematicsPlugin",
        "kinematics_solver_timeout": IK_TIME,
    }
    return {
        "robot_description": to_urdf(robot, mesh_folder),
        "robot_description_semantic": to_srdf(robot),
        "robot_description_kinematics": {GROUP: kinematics},
        "robot_description_planning": {"joint_limits": limits},
        # No plugin has this name, so MoveIt cannot move the arm. An empty name crashes it.
        "moveit_controller_manager": "none",
        "planning_pipelines": {"pipeline_names": ["ompl"]},
        "plan_request_params": {
            "planning_pipeline": "ompl",
            "planner_id": "RRTConnect",
            "planning_time": PLANNING_TIME,
            "planning_attempts": 1,
            "max_velocity_scaling_factor": float(speed_share),
            "max_acceleration_scaling_factor": float(speed_share),
        },
        "ompl": _pipeline(robot),
    }


def _pipeline(robot: Robot) -> dict[str, Any]:
    extent = float(np.diff(robot.limits, axis=0).sum())  # MoveIt adds the joints' distances up
    return {
        "planning_plugins": ["ompl_interface/OMPLPlanner"],
        "request_adapters": [
            f"default_planning_request_adapters/{name}"
            for name in ("ValidateWorkspaceBounds", "CheckStartStateBounds", "CheckStartStateCollision")
        ],
        # MoveIt's ValidateSolution is left out: it would refuse a cut corner that only enters the margin.
        "response_adapters": ["default_planning_response_adapters/AddTimeOptimalParameterization"],
        "totg": {"path_tolerance": CORNER_CUT, "resample_dt": SAMPLE_TIME, "min_angle_change": MIN_MOVE},
        "planner_configs": {"RRTConnect": {"type": "geometric::RRTConnect", "range": 1.0}},
        GROUP: {"planner_configs": ["RRTConnect"], "longest_valid_segment_fraction": 2 * SEARCH_STEP / extent},
    }
