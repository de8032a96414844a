"""The FANUC and TRX-S drivers against simulated devices, over loopback and a pseudo-terminal."""

import struct
from contextlib import closing, suppress

import numpy as np
import pytest
from helpers import box, on_table
from hypothesis import given
from hypothesis import strategies as st

from regrad.core.errors import DeviceError
from regrad.core.poses import invert
from regrad.drivers import simple_message, trx_s
from regrad.drivers.fanuc import POINT_STEP, Fanuc
from regrad.drivers.simple_message import Joints, Status
from regrad.motion.kinematics import Kinematics
from regrad.motion.planner import densified
from regrad.motion.timing import timed
from regrad.picking.mover import SQUEEZE
from regrad.robots.cell import CellFile
from regrad.sim.devices.fanuc import FanucServer
from regrad.sim.devices.trx_s import TrxSServer
from regrad.sim.scenario import Scenario
from regrad.sim.workcell import Workcell


@pytest.fixture
def workcell():
    return Workcell(CellFile.load("sim_wire"), Scenario(on_table(), np.eye(4)))


def run(workcell, driver, is_over, seconds=20):
    """Returns the joints at each tick."""
    path, end = [], workcell.time + seconds
    while not is_over():
        assert workcell.time < end
        workcell.tick()
        driver.poll(workcell.time)
        path.append(workcell.joints)
    return np.array(path)


@pytest.fixture
def fanuc(workcell):
    with closing(FanucServer(workcell)) as server, closing(Fanuc("127.0.0.1", server.ports, 0)) as driver:
        run(workcell, driver, lambda: driver.joints is not None)
        yield server, driver


def corner(workcell, share):
    path = workcell.joints + np.array([(0, 0, 0, 0, 0, 0), (-0.5, 0, 0, 0, 0, 0), (-0.5, -0.3, 0.3, 0, 0, 1)])
    return timed(densified(path, 0.03), Kinematics(workcell.config.robot), share, 1.5)


def test_a_point_on_the_wire_is_big_endian_with_j3_from_the_horizontal():
    point = Joints(11, 2, 0, 7, np.array([0.5, 0.25, 1.0, 0, 0, -2]))
    fields = struct.unpack(">5i12f", point.encode())
    assert fields[:11] == (64, 11, 2, 0, 7, 0.5, 0.25, 0.75, 0, 0, -2)
    status = struct.pack(">11i", 40, 13, 1, 0, 1, 1, 0, 0, 0, 2, 0)
    decoder = simple_message.Decoder()
    position, state = (m for byte in point.encode() + status for m in decoder.feed(bytes([byte])))
    assert (position.angles.tolist(), state.fault) == (point.angles.tolist(), "an emergency stop is pressed")
    with pytest.raises(DeviceError, match="big-endian"):
        decoder.feed(struct.pack("<i", 56))


@given(st.lists(st.one_of(st.binary(max_size=70), st.sampled_from([Status().encode(), b"\0\0\0\x38\0\0\0\x0a"]))))
def test_any_bytes_give_sound_messages_or_a_device_error(pieces):
    fanuc_side, hand_side = simple_message.Decoder(), trx_s.Decoder()
    with suppress(DeviceError):
        for piece in pieces:
            assert all(isinstance(m, Status) or np.isfinite(m.angles).all() for m in fanuc_side.feed(piece))
    frames = [frame for piece in (*pieces, b"t3018F1", b"00420000FFFFFE\r") for frame in hand_side.feed(piece)]
    assert frames[-1] == bytes.fromhex("F100420000FFFFFE")


@pytest.mark.parametrize("share", [0.05, 1.0])
def test_the_arm_keeps_to_the_path_is_never_early_and_has_arrived_when_it_says_so(workcell, fanuc, share):
    trajectory, began, driver = corner(workcell, share), workcell.time, fanuc[1]
    driver.follow(trajectory.times, trajectory.positions)
    path = run(workcell, driver, lambda: not driver.is_following)
    planned = densified(trajectory.positions, 0.001)
    assert max(np.abs(planned - joints).max(axis=1).min() for joints in path[::5]) < POINT_STEP / 2
    assert workcell.time - began >= trajectory.times[-1]
    assert (driver.failure, workcell.joints) == (None, pytest.approx(trajectory.end, abs=0.001))


def test_a_stop_comes_late_but_within_a_few_points(workcell, fanuc):
    trajectory, start, driver = corner(workcell, 1.0), workcell.joints, fanuc[1]
    driver.follow(trajectory.times, trajectory.positions)
    run(workcell, driver, lambda: workcell.joints[0] < start[0] - 0.15)
    driver.stop("cancelled")
    run(workcell, driver, lambda: driver.is_at_rest)
    assert 0.005 < start[0] - 0.15 - workcell.joints[0] < 6 * POINT_STEP


def test_an_alarm_ends_the_trajectory_and_a_reset_does_not_resume_it(workcell, fanuc):
    (server, driver), trajectory, start = fanuc, corner(workcell, 0.2), workcell.joints
    driver.follow(trajectory.times, trajectory.positions)
    run(workcell, driver, lambda: workcell.joints[0] < start[0] - 0.1)
    server.status = Status(in_error=1, error_code=11050, motion_possible=0)
    run(workcell, driver, lambda: driver.is_at_rest)
    server.status, end = Status(), workcell.time + 1
    assert np.ptp(run(workcell, driver, lambda: workcell.time > end), axis=0).max() < 0.001
    assert "alarm 11050" in driver.failure


@pytest.mark.parametrize(("short", "has_arrived"), [(0.002, True), (0.02, False)])
def test_an_arm_that_stalls_has_arrived_only_if_it_is_very_near_the_end(workcell, fanuc, short, has_arrived):
    driver, start, steer = fanuc[1], workcell.joints, workcell.steer
    workcell.steer = lambda joints, _: steer(np.minimum(joints, start + 0.1 - short), np.zeros(6))
    driver.follow(np.array([0, 1]), start + np.array([[0] * 6, [0.1, 0, 0, 0, 0, 0]]))
    run(workcell, driver, lambda: not driver.is_following)
    assert (driver.failure is None) == has_arrived


def test_a_point_out_of_range_and_a_lost_controller_are_reported(workcell):
    server = FanucServer(workcell)
    with closing(Fanuc("127.0.0.1", server.ports, 0)) as driver:
        workcell.config.robot.limits[1, 0] = workcell.joints[0] + 0.05
        driver.follow(np.array([0, 1]), workcell.joints + np.array([[0] * 6, [0.3, 0, 0, 0, 0, 0]]))
        run(workcell, driver, lambda: driver.failure)
        assert "out of its range" in driver.failure
        server.close()
        with pytest.raises(DeviceError, match="connection"):
            run(workcell, driver, lambda: False)


def test_the_hands_frames_are_thks():
    assert trx_s.encode(1, trx_s.RUN_SCRIPT, bytes([1, trx_s.GRASP])) == b"t3018F1005F0102000000\r"
    assert trx_s.encode(1, trx_s.READ_POSITION, bytes([1])) == b"t3018F100420100000000\r"


def test_the_hand_homes_only_when_it_first_opens_and_a_new_driver_keeps_the_grip(workcell):
    robot, gripper = workcell.config.robot, workcell.config.robot.gripper
    grasp = workcell.robot.link_pose("tool0") @ invert(robot.flange_pose(np.eye(4), 0.04))
    workcell.world.add_fixture(box((0.06, 0.04, 0.03), (0, 0, 0))[0], grasp)

    def gap_after(seconds, hand):
        end = workcell.time + seconds
        run(workcell, hand, lambda: workcell.time > end)
        return gripper.gap_at(hand.position)

    with closing(TrxSServer(workcell)) as server:
        with closing(trx_s.TrxS(server.port, 1)) as hand:
            assert gap_after(0.2, hand) == pytest.approx(gripper.max_opening, abs=0.001)
            hand.grasp()
            assert gap_after(1, hand) == pytest.approx(0.04, abs=0.004)
        with closing(trx_s.TrxS(server.port, 1)) as hand:
            assert gap_after(0.5, hand) == pytest.approx(0.04, abs=0.004)
            hand.move(gripper.position_at(0.04 - SQUEEZE), workcell.time)
            assert (hand.is_homing, gap_after(0.3, hand)) == (False, pytest.approx(0.04, abs=0.004))
            hand.move(gripper.position_at(0.07), workcell.time)
            assert hand.is_homing
            assert gap_after(2, hand) == pytest.approx(0.07, abs=0.001)


def test_a_missing_hand_is_named(tmp_path):
    with pytest.raises(DeviceError, match="cannot open the TRX-S"):
        trx_s.TrxS(tmp_path / "absent", 1)
