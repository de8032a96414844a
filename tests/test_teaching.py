import json
import signal
import subprocess
import sys
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from helpers import box, on_table, regrad, report_of, save_frame
from PIL import Image

from regrad import Frame, InputError
from regrad.bench.teaching import REACH, lesson_frames
from regrad.cli import teach as command
from regrad.core.poses import from_rpy, gap_between, invert, orbit
from regrad.sensors.camera import Capture
from regrad.teaching.demonstrations import demonstration_folders, read_demonstration
from regrad.teaching.tool import FACES, MARKERS, SIDE, SQUARE, face_points
from regrad.teaching.watcher import Hold, Watcher

HOLD = 4
CAMERA = orbit((0, 0, 0.05), 0.7, 0.6, 0.3)
GRASPS = [
    from_rpy((0, y, 0.05), (np.pi + roll, 0.2, yaw)) for y, roll, yaw in ((0, 0, 0), (0.02, 0.5, 2), (-0.02, -0.4, 4))
]


def frames_of(grasps, x=0.0):
    layout = on_table(box((0.05, 0.1, 0.06), (x, 0, 0.03)))
    return list(lesson_frames(layout, CAMERA, grasps, HOLD, np.random.default_rng(0)))


@pytest.fixture(scope="module")
def frames():
    return frames_of(GRASPS)


@pytest.fixture(scope="module")
def recording(frames, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lesson")
    for number, frame in enumerate(frames):
        save_frame(frame, folder / f"{number:03d}")
    return folder


def heed_ctrl_c():
    """A shell's background jobs ignore it, and their children inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def teach(recording, out):
    arguments = ["-m", "regrad", "teach", recording, "--out", out, "--reach", REACH, "--hold", HOLD]
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-u", *map(str, arguments)], text=True, preexec_fn=heed_ctrl_c, **pipes)


def assert_saved(folder, grasps):
    for true, saved in zip(grasps, read_demonstration(folder)[1], strict=True):
        assert np.less(gap_between(invert(CAMERA) @ true, saved), (0.003, np.radians(2))).all()


def events(frames, reach=REACH):
    return [event for event in map(Watcher(reach, HOLD).see, frames) if event]


def test_the_whole_path_from_a_recording_to_trained_weights(recording, frames, tmp_path):
    out = tmp_path / "shown"
    assert "Kept 3 grasps" in regrad("teach", recording, "--out", out, "--reach", REACH, "--hold", HOLD, "--yes").stdout
    assert_saved(out / "00001", GRASPS)
    assert np.array_equal(read_demonstration(out / "00001")[0].color, frames[HOLD - 1].color)
    assert (np.array(Image.open(out / "preview.png")) == (102, 207, 106)).all(axis=2).sum() > 100

    regrad("dataset", "demonstrate", "--scenes", 1, "--out", tmp_path / "other", "--workers", 1)
    training = ["train", "gcn", "--data", out, "--validation", tmp_path / "other", "--start", "released"]
    before, after = (report_of(*training, "--workers", 1, "--steps", n, "--out", tmp_path / f"w{n}") for n in (1, 15))
    assert after["training_loss"] < before["training_loss"]


def test_no_and_undo_and_a_rerun_that_adds(recording, tmp_path):
    for answers in ("y\nwhat\nu\nY\nn\n\n", "n\nn\n\n\n"):
        with teach(recording, tmp_path) as process:
            process.communicate(answers, 120)
    first, second = demonstration_folders(tmp_path)
    assert_saved(first, GRASPS[1:2])
    assert_saved(second, GRASPS[2:])


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_lesson_keeps_what_was_confirmed(recording, tmp_path, ending):
    with teach(recording, tmp_path) as process:
        print("y", file=process.stdin, flush=True)
        assert any("Kept grasp 1" in line for line in process.stdout)
        process.send_signal(ending)
        process.wait(60)
    assert_saved(tmp_path / "00001", GRASPS[:1])


def test_a_lesson_through_the_cells_camera(frames, write_cell, tmp_path, monkeypatch):
    captures, closed = (Capture(f.color, f.depth, f.intrinsics, 0) for f in frames), []
    camera = SimpleNamespace(read=lambda: next(captures), close=lambda: closed.append(True))
    answers = iter(["y", "q"])
    monkeypatch.setattr("regrad.sensors.camera.LiveCamera", lambda *_: camera)
    monkeypatch.setattr("builtins.input", lambda _: next(answers))
    command.teach(
        out=tmp_path, reach=REACH, hold=HOLD, cell=write_cell(("camera:\n", "camera:\n  driver: realsense\n"))
    )
    assert_saved(tmp_path / "00001", GRASPS[:1])
    assert closed


def test_a_grasp_is_not_attached_to_a_scene_that_has_changed(frames):
    moved = frames_of(GRASPS[:1], x=0.02)
    assert "Something has moved" in events(frames[:HOLD] + moved[HOLD:])[-1]
    assert events(frames[:HOLD] + moved)[-1].scene is moved[HOLD - 1]


def test_what_is_no_grasp_is_explained(frames):
    assert "not captured yet" in events(frames[HOLD:])[0]
    assert "check --reach" in events(frames, reach=0.04)[-1]
    doubled = [Frame(frame.color, 2 * frame.depth, frame.intrinsics) for frame in frames]
    assert not any(isinstance(event, Hold) for event in events(doubled))
    with pytest.raises(InputError, match="needs colour"):
        events([Frame(None, frames[0].depth, frames[0].intrinsics)])


def test_a_reach_in_millimetres_is_refused(recording, tmp_path):
    assert "in metres" in regrad("teach", recording, "--out", tmp_path, "--reach", 120, status=1).stderr


def test_the_printed_sheet_folds_into_the_cube_that_is_tracked(tmp_path):
    regrad("teach", "--sheet", tmp_path / "tool.png")
    page = Image.open(tmp_path / "tool.png")
    outlines, ids, _ = cv2.aruco.ArucoDetector(MARKERS).detectMarkers(np.array(page.convert("L")))
    middles = {
        int(i): o[0].mean(axis=0) / page.info["dpi"][0] * 0.0254 for i, o in zip(ids.ravel(), outlines, strict=True)
    }
    assert set(middles) == set(FACES)
    for marker in set(FACES) - {30}:
        along = middles[marker] - middles[30]
        assert face_points(marker, -along / 2) == pytest.approx(face_points(30, along / 2), abs=3e-4)  # the crease
        assert face_points(marker, SIDE * SQUARE).mean(axis=0)[2] == pytest.approx(0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "not valid JSON"),
        ('{"format": 2, "grasps": []}', "format"),
        (json.dumps({"format": 1, "grasps": [[[0] * 4] * 4]}), "grasp 1"),
    ],
)
def test_a_damaged_demonstration_is_named(tmp_path, text, cause):
    (tmp_path / "grasps.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_demonstration(tmp_path)
