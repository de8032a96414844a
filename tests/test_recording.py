import json

import numpy as np
import pytest
from helpers import photograph, regrad, tower_and_neighbour
from mcap.reader import SeekingReader

from regrad import InputError, Perceiver
from regrad.core.errors import Outcome
from regrad.picking.cell import Phase, Report, Step
from regrad.recording.reader import read_recording
from regrad.recording.recorder import Recorder

DONE = Report(Outcome.GRASP_FAILED, "it slipped", (), 1)


@pytest.fixture(scope="module")
def scene(config):
    return Perceiver(workspace=config.workspace).perceive(
        photograph(tower_and_neighbour(0.5), config.calibration.pose)[0]
    )


def record(config, folder, scene, looks=2, budget_mb=100):
    recorder = Recorder(config.changed("recordings", folder=folder, budget_mb=budget_mb), "clear")
    for _ in range(looks):
        recorder.on_step(Step(Phase.LOOK, "4 objects", scene=scene))
        recorder.on_step(Step(Phase.PICK, "picking object 3", 3))
    recorder.finish(DONE)
    return recorder.path


def test_a_replay_tells_the_story_and_perceives_the_same(config, scene, tmp_path):
    output = regrad("replay", record(config, tmp_path, scene), "--out", tmp_path).stdout
    assert output.count("picking object 3") == 2
    assert output.endswith("GRASP_FAILED: it slipped\n")
    recorded, replayed = (
        json.loads((tmp_path / f"look_01_{k}/scene.json").read_text()) for k in ("recorded", "replayed")
    )
    assert recorded == scene.to_json()
    assert replayed["relations"] == [pytest.approx(relation, abs=1e-3) for relation in recorded["relations"]]


def test_a_recording_that_was_cut_anywhere_opens_with_its_whole_looks(config, scene, tmp_path):
    content, counts = record(config, tmp_path, scene, looks=3).read_bytes(), []
    for length in np.linspace(5000, len(content) - 1, 12).astype(int):
        (tmp_path / "cut.mcap").write_bytes(content[:length])
        looks = read_recording(tmp_path / "cut.mcap").looks
        assert all(np.array_equal(look.read().frame.depth, scene.frame.depth) for look in looks)
        counts.append(len(looks))
    assert (sorted(counts), set(counts)) == (counts, {0, 1, 2, 3})
    (tmp_path / "cut.mcap").write_text("not a recording")
    with pytest.raises(InputError, match="not a recording"):
        read_recording(tmp_path / "cut.mcap")


def test_a_finished_recording_is_whole_to_other_readers(config, scene, tmp_path):
    with record(config, tmp_path, scene).open("rb") as file:
        topics = [channel.topic for _, channel, _ in SeekingReader(file, validate_crcs=True).iter_messages()]
    assert (topics.count("/picture"), topics[-1]) == (2, "/outcome")


def test_each_step_is_on_disk_before_the_task_ends(config, scene, tmp_path):
    recorder = Recorder(config.changed("recordings", folder=tmp_path), "clear")
    recorder.on_step(Step(Phase.LOOK, "4 objects", scene=scene))
    recorder._thread.shutdown()
    assert [step.message for step in read_recording(recorder.path).looks[0].steps] == ["4 objects"]


def test_the_budget_deletes_the_oldest_recordings_and_nothing_else(config, scene, tmp_path):
    (tmp_path / "task-notes.mcap").write_text("mine")
    paths = [record(config, tmp_path, scene, budget_mb=4) for _ in range(8)] + [record(config, tmp_path, scene, 30, 4)]
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 4e6
    assert (paths[0].exists(), (tmp_path / "task-notes.mcap").read_text()) == (False, "mine")
    assert read_recording(paths[-1]).ending.startswith("GRASP_FAILED")


def test_a_folder_that_cannot_be_written_does_not_stop_the_task(config, scene, tmp_path, caplog):
    (tmp_path / "file").touch()
    record(config, tmp_path / "file", scene)
    assert caplog.text.count("is not recorded") == 1
