"""One short run of each benchmark that starts the nodes."""

import json
import subprocess
from unittest.mock import MagicMock, Mock

import pytest

from regrad.bench import speed, trials
from regrad.bench.trials import Setup
from regrad.core.choices import Split
from regrad.core.errors import Outcome, RegradError
from regrad.core.methods import Methods
from regrad.core.processes import parallel_map
from regrad.picking.cell import Report
from regrad_ros.bench import endurance, faults, parity

pytestmark = pytest.mark.usefixtures("shared_memory_only")


def report_of_nodes(*arguments):
    result = subprocess.run(["regrad-ros", *map(str, arguments), "--json"], capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    return json.loads(result.stdout)


def test_a_restart_ends_the_task_with_a_reason_and_the_next_goal_works(tmp_path):
    assert report_of_nodes("faults", "--only", "restart p* in carry", "--out", tmp_path)["endings"] == {
        "restart perception": {"PERCEPTION_FAILED": 1},
        "restart planner": {"MOTION_FAILED": 1},
    }


def test_a_fault_that_leaves_the_nodes_unusable_is_a_failure_and_the_rest_still_run(monkeypatch, tmp_path):
    outcomes = [RegradError("waited in vain"), faults.Case("SUCCESS", "", 1)]
    monkeypatch.setattr(faults, "Rig", rig := MagicMock())
    monkeypatch.setattr(faults, "_try", Mock(side_effect=outcomes))
    report = faults.faults_report("sim", "silent frames*", tmp_path)
    assert (report["cases"], report["failed"]) == (2, {"silent frames in look": "waited in vain"})
    assert (rig.call_count, rig.return_value.__exit__.call_count) == (2, 2)


def test_the_speed_benchmark_reports_every_measure(monkeypatch):
    for name, small in {"OBJECTS": 4, "CROWD": 6, "COLD_STARTS": 0}.items():
        monkeypatch.setattr(speed, name, small)
    monkeypatch.setattr(trials, "OBJECTS", (3, 4))
    monkeypatch.setattr(speed, "in_processes", parallel_map)
    report = speed.speed_report(Setup(None, Split.UNSEEN_VAL, 0, Methods()), [1, 0])
    timed = (
        "perceive",
        "perceive_720p",
        "perceive_30_objects",
        "plan",
        "cold_start",
        "camera_to_scene",
        "standing_still",
    )
    assert all(report[f"{name}_ms"] > 0 for name in timed)
    assert min(report["peak_rss_mb"], report["perception_node_peak_mb"], report["times_real_time"]) > 0


def test_endurance_ends_when_it_has_made_its_picks_or_can_make_none():
    def piles(attempts, picks):
        rig = Mock()
        rig.client.scene().order = [1]
        rig.client.retrieve.return_value = Report(Outcome.UNREACHABLE, "stuck", (), 0)
        rig.client.clear.side_effect = [Report(Outcome.UNREACHABLE, "stuck", (), count) for count in attempts]
        return len(list(endurance._piles(rig, picks)))

    assert piles([0, 0, 0, 0, 6, 0, 0, 4, 9], 10) == 8
    with pytest.raises(RegradError, match="5 piles in a row: stuck"):
        piles([6, 0, 0, 0, 0, 0, 9], 10)


def test_parity_names_the_scenes_that_differ_and_resumes(monkeypatch, tmp_path):
    def nodes(launch, _):
        delivered = [[3], [3, 4], []][launch.benchmark_scene]
        (launch.out / "truth.json").write_text(json.dumps({"target": 3, "delivered": delivered}))
        return 0

    monkeypatch.setattr(parity, "retrieval_trial", lambda setup, _: Mock(config=setup.config()))
    monkeypatch.setattr(parity, "cell_nodes", lambda launch: launch)
    monkeypatch.setattr(parity.supervisor, "run", nodes)
    monkeypatch.setattr(parity, "run_trial", Mock(side_effect=[Mock(is_retrieved=one) for one in (True, True, False)]))
    parity.parity_report(2, 0, tmp_path)
    report = parity.parity_report(3, 0, tmp_path)
    assert (report["retrieved_by_nodes"], report["retrieved_in_process"], report["differing_scenes"]) == (1, 2, [1])
