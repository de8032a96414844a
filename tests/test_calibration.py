import json
import shutil
from itertools import pairwise

import numpy as np
import pytest
from helpers import on_table, photograph, regrad, save_frame
from PIL import Image
from scipy.spatial.transform import Rotation

from regrad import InputError
from regrad.bench.calibration import render_views
from regrad.calibration.board import SQUARE, find_corners
from regrad.calibration.hand_eye import solve
from regrad.calibration.views import read_view, view_folders
from regrad.core.poses import from_rpy, invert
from regrad.robots.cell import CellFile

CALIBRATION = "calibration: {xyz: [0.99, 0.0, 0.75], rpy: [-2.53, 0.0, 1.5708]}"
FROM_FILE = (CALIBRATION, "calibration_file: camera.yaml")


def is_within_2_mm_and_a_third_of_a_degree(found, true):
    error = invert(true) @ found
    return np.linalg.norm(error[:3, 3]) < 0.002 and np.degrees(Rotation.from_matrix(error[:3, :3]).magnitude()) < 0.3


@pytest.fixture(scope="module")
def views(tmp_path_factory, config):
    render_views(config, folder := tmp_path_factory.mktemp("views"), np.random.default_rng(0))
    return folder


def test_a_fixed_camera_is_found_despite_a_wrong_view_and_the_old_file_is_kept(views, write_cell, config, tmp_path):
    cell, spoilt = write_cell(FROM_FILE), shutil.copytree(views, tmp_path / "views")
    shutil.copy(spoilt / "001/joints.yaml", spoilt / "000")
    assert "left out 000" in regrad("calibrate", spoilt, "--cell", cell).stderr
    assert is_within_2_mm_and_a_third_of_a_degree(CellFile.load(cell).calibration.pose, config.calibration.pose)
    first = cell.with_name("camera.yaml").read_text()
    assert "residual_px" in regrad("calibrate", views, "--cell", cell).stdout
    assert cell.with_name("camera.yaml.1").read_text() == first


def test_a_wrist_camera_is_found(tmp_path):
    render_views(config := CellFile.load("sim_wrist"), tmp_path, np.random.default_rng(0))
    result = solve([view for folder in view_folders(tmp_path) if (view := read_view(folder, config))])
    assert is_within_2_mm_and_a_third_of_a_degree(result.T_mount_camera, config.calibration.pose)


def test_poor_sets_of_views_are_refused(views, config, tmp_path):
    render_views(config, tmp_path, np.random.default_rng(0), tilt=0.02)
    for folders, cell, message in (
        (view_folders(views)[:5], config, "8 are needed"),
        (view_folders(tmp_path), config, "only one axis"),
        (view_folders(views), config.changed("camera", mount="flange"), "camera.mount"),
    ):
        with pytest.raises(InputError, match=message):
            solve([view for folder in folders if (view := read_view(folder, cell))])


def test_the_printed_board_has_its_size(tmp_path):
    regrad("calibrate", "--board", tmp_path / "board.png")
    sheet = Image.open(tmp_path / "board.png")
    _, pixels = find_corners(np.array(sheet.convert("RGB")))
    assert np.linalg.norm(pixels[1] - pixels[0]) / sheet.info["dpi"][0] * 0.0254 == pytest.approx(SQUARE, rel=0.003)


def test_easy_handeye2s_file_loads_from_the_controllers_own_base_frame(write_cell):
    cell = write_cell(FROM_FILE)
    names = {"calibration_type": "eye_on_base", "robot_base_frame": "base", "robot_effector_frame": "tool0"}
    transform = {"translation": {"x": -1.0, "y": 0.1, "z": 0.7}, "rotation": {"x": 0, "y": 0, "z": 0, "w": 1}}
    content = {"parameters": names | {"name": "cell", "tracking_base_frame": "camera_link"}, "transform": transform}
    cell.with_name("camera.yaml").write_text(json.dumps(content))
    calibration = CellFile.load(cell).calibration
    assert (calibration.frame, calibration.pose) == (
        "camera_link",
        pytest.approx(from_rpy((1, -0.1, 0.7), (0, 0, np.pi))),
    )
    cell.with_name("camera.yaml").write_text(json.dumps(content).replace("eye_on_base", "eye_in_hand"))
    with pytest.raises(InputError, match="camera on the flange"):
        CellFile.load(cell)


def test_the_doctor_passes_a_sound_cell(write_cell, config, tmp_path):
    frame = save_frame(photograph(on_table(), config.calibration.pose)[0], tmp_path / "frame")
    report = regrad("doctor", "--cell", write_cell(("speed:", "planner: embedded\n  speed:")), "--frame", frame).stdout
    assert {line.split()[0] for line in report.splitlines()} == {"ok"}


def test_the_doctor_names_the_fix_for_each_fault(write_cell, config, tmp_path):
    cell = write_cell(
        ("[-2.53, 0.0, 1.5708]", "[0.0, 0.6, 3.14]"),
        ("[0.9, -1.75, 1.35,", "[0.0, -1.2, 1.6,"),
        ("min: [-0.45, 0.34], max: [0.65, 0.76]", "min: [2, 2], max: [3, 3]"),
        ("2f85", f"2f85\n  driver: trx_s\n  port: {tmp_path}/absent"),
    )
    frame = save_frame(photograph(on_table(), config.calibration.pose)[0], tmp_path / "frame")
    lines = regrad("doctor", "--cell", cell, "--frame", frame, status=1).stdout.splitlines()
    fixes = {line.split(None, 1)[1].split(":")[0]: after for line, after in pairwise(lines) if "FAULT" in line}
    assert {"calibration", "look poses", "reach", "gripper", "table"} <= set(fixes)
    assert all("fix: " in fix for fix in fixes.values())


@pytest.mark.parametrize(("height", "status"), [(0.3, 1), (0.05, 0)])
def test_the_doctor_finds_a_zone_that_is_out_of_reach_at_the_carry_height(write_cell, config, tmp_path, height, status):
    cell = write_cell(
        ("speed:", "planner: embedded\n  speed:"),
        ("min: [-0.45, 0.34], max: [0.65, 0.76]", "min: [-0.05, 0.85], max: [0.05, 0.89]"),
        ("driver_timeout:", f"carry_height: {height}, driver_timeout:"),
    )
    frame = save_frame(photograph(on_table(), config.calibration.pose)[0], tmp_path / "frame")
    report = regrad("doctor", "--cell", cell, "--frame", frame, status=status).stdout
    assert ("safety.carry_height" in report) == bool(status)
