"""The web page, through its sockets and in headless Chromium."""

import http.client
import re
import shutil
import sys
from contextlib import closing, contextmanager

import numpy as np
import pytest
from helpers import photograph, regrad, save_frame, tower_and_neighbour
from playwright.sync_api import expect, sync_playwright
from ros_helpers import Participant, free_domain, started, until
from sensor_msgs.msg import JointState
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from regrad import InputError, Perceiver
from regrad.core.errors import Outcome
from regrad.picking.cell import Phase, Report, Step
from regrad.recording.recorder import Recorder
from regrad.view.gate import Gate
from regrad_ros import isolation
from regrad_ros.client import Client

TOKEN = "0123456789abcdef"
CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
PATIENCE = 120_000  # ms


@contextmanager
def served(address="0"):
    server = (gate := Gate(address)).serve()
    try:
        yield gate
    finally:
        server.stop()


def get(gate, path="/", **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", gate.port)) as connection:
        connection.request("GET", path, headers=headers)
        return connection.getresponse()


def can_connect(gate, **headers):
    try:
        connect(f"ws://127.0.0.1:{gate.port}", additional_headers=headers, proxy=None).close()
    except InvalidStatus:
        return False
    return True


def test_on_loopback_other_sites_are_refused():
    with served() as gate:
        assert (gate.host, get(gate).getheader("Content-Security-Policy")) == ("127.0.0.1", "frame-ancestors 'none'")
        assert (
            get(gate, Host=f"other.example:{gate.port}").status
            == get(gate, "/?websocket=ws://other.example").status
            == 403
        )
        assert can_connect(gate, Origin=f"http://127.0.0.1:{gate.port}")
        assert not any(
            can_connect(gate, Origin=origin) for origin in ("http://other.example", "http://127.0.0.1:1", "null")
        )
        with pytest.raises(InputError, match="cannot serve"):
            Gate(str(gate.port)).serve()


def test_any_other_address_needs_a_token_and_then_so_does_each_request(monkeypatch):
    for token in ("", "short"):
        monkeypatch.setenv("REGRAD_TOKEN", token)
        with pytest.raises(InputError, match="REGRAD_TOKEN"):
            Gate("0.0.0.0:8080")
    monkeypatch.setenv("REGRAD_TOKEN", TOKEN)
    with served() as gate:
        assert (get(gate).status, get(gate, f"/?token={TOKEN}x").status, can_connect(gate)) == (403, 403, False)
        cookie = get(gate, f"/?token={TOKEN}").getheader("Set-Cookie").split(";")[0]
        assert (get(gate, Cookie=cookie).status, can_connect(gate, Cookie=cookie)) == (200, True)
        assert not can_connect(gate, Cookie=cookie, Origin="http://other.example")


@pytest.fixture
def browser_page(request, tmp_path):
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    flags = ["--enable-unsafe-swiftshader", "--disable-background-networking", "--no-proxy-server"]
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=CHROMIUM, args=flags)) as browser,
    ):
        page = browser.new_page(viewport={"width": 1000, "height": 600}, device_scale_factor=0.5)
        # Without a GPU, drawing as fast as it can would starve the robot's nodes.
        page.add_init_script("window.requestAnimationFrame = draw => setTimeout(() => draw(performance.now()), 500)")
        page.set_default_timeout(PATIENCE)
        expect.set_options(timeout=PATIENCE)
        yield page
        page.screenshot(path=tmp_path / "page.png")


def address_of(process):
    return next(line.split()[1] for line in process.stdout if line.startswith("Open "))


def test_saved_frames_and_results_are_shown_and_a_click_explains(browser_page, tmp_path):
    frame = save_frame(photograph(tower_and_neighbour())[0], tmp_path / "{1+1}<b>frame")
    regrad("perceive", frame, "--out", tmp_path / "results")
    with started(
        sys.executable, "-m", "regrad", "view", tmp_path / "results", frame, "--web", "0", REGRAD_TOKEN=TOKEN
    ) as view:
        browser_page.goto(address_of(view).replace("$REGRAD_TOKEN", TOKEN))
        expect(browser_page.get_by_text("{1+1}<b>frame")).to_be_visible()
        canvas, explained = (
            browser_page.locator("canvas").first.bounding_box(),
            browser_page.get_by_text(re.compile("rests on")),
        )
        until(
            lambda: (
                browser_page.mouse.click(canvas["width"] / 2, canvas["height"] / 2)
                or browser_page.wait_for_timeout(700)
                or explained.count()
            )
        )


def test_a_recording_is_shown_with_its_steps(browser_page, config, tmp_path):
    frame = photograph(tower_and_neighbour(0.5), config.calibration.pose)[0]
    recorder = Recorder(config.changed("recordings", folder=tmp_path), "clear")
    recorder.on_step(Step(Phase.LOOK, "4 objects", scene=Perceiver(workspace=config.workspace).perceive(frame)))
    recorder.finish(Report(Outcome.GRASP_FAILED, "it slipped", (), 1))
    with started(sys.executable, "-m", "regrad", "view", recorder.path, "--web", "0") as view:
        browser_page.goto(address_of(view))
        expect(browser_page.get_by_text("GRASP_FAILED: it slipped")).to_be_visible(timeout=30_000)


def test_the_live_page_plans_on_a_choice_moves_on_a_confirmation_and_stops(browser_page, shared_memory_only, tmp_path):
    with (
        Participant(free_domain(), isolation.NAMESPACE) as user,
        started("regrad-ros", "up", "--web", "0", "--speed", "0.2", "--out", tmp_path) as up,
    ):
        states, page = user.listen(JointState, "joint_states", 1), browser_page
        page.goto(address_of(up))
        page.add_style_tag(content=".mantine-Notification-root {display: none}")  # viser's, on drawing without a GPU
        expect(page.get_by_text("objects in view")).to_be_visible()
        scene = Client(node=user.node).scene()
        target = max(scene.ids, key=lambda i: len(scene.graph.above(i)))
        page.locator("input[value=none]").first.click(force=True)
        page.get_by_role("option", name=str(target), exact=True).dispatch_event("click")
        expect(page.get_by_text("must move first")).to_have_count(2)
        expect(confirm := page.get_by_role("button", name=f"Confirm: fetch object {target}")).to_be_visible()
        page.wait_for_timeout(1000)
        page.screenshot(path=tmp_path / "planned.png")
        assert np.ptp([state.position[:6] for state in states], axis=0).max() < 1e-3
        confirm.click(force=True)
        until(lambda: abs(states[-1].position[0] - states[0].position[0]) > 0.05)
        expect(stop := page.get_by_role("button", name="STOP")).to_be_in_viewport()
        stop.click(force=True)
        expect(page.get_by_text("the arm has stopped")).to_be_visible()
