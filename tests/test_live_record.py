"""The plan, the BIDS folder and the page's server, and `record` with a simulated headset."""

import csv
import random
import time
import urllib.error
import urllib.request
from collections import Counter
from pathlib import Path

import mne_bids
import numpy as np
import pytest
from live_rig import CHROMIUM, Browser, Command, ScriptedTab, SimulatedHeadset, pylsl, until
from simulated import CLASSES, file_bytes, write_pictures

from eeg2img_jax import cli
from eeg2img_jax.config import load_config
from eeg2img_jax.data.prepare import load_windows
from eeg2img_jax.live.bids import Session
from eeg2img_jax.live.plan import Pace, Picture, find_pictures, plan_blocks
from eeg2img_jax.live.server import open_page
from eeg2img_jax.live.source import Stream

MARKUP = '<img src=x onerror="report(1)">'
STREAM = Stream("Headset", ("TP9", "Counter", "A,1", "Cz"), (0, 3), 256.0)


@pytest.fixture
def headset():
    headset = SimulatedHeadset(f"Simulated {MARKUP}")
    yield headset
    headset.stop()


def record(tmp_path, *flags):
    place = "--images", tmp_path / "pictures", "--out", tmp_path / "study", "--person", "anna"
    return Command("record", *place, "--show", 0.25, "--pause", 0.1, *flags)


def runs_of(study):
    """Each run as mne-bids reads it, with the rows of its events.tsv."""
    for header in sorted(study.rglob("*.vhdr")):
        raw = mne_bids.read_raw_bids(mne_bids.get_bids_path_from_fname(header), verbose="error")
        lines = Path(str(header).replace("eeg.vhdr", "events.tsv")).read_text("utf-8").splitlines()
        yield raw, list(csv.DictReader(lines, delimiter="\t"))


@pytest.mark.parametrize(("classes", "trials"), [(2, 300), (7, 100), (3, 4), (200, 300)])
def test_the_plan_is_balanced_and_shuffled_anew(classes, trials):
    pictures = [Picture(Path(), "", str(number % classes)) for number in range(4 * classes)]
    blocks, again = (plan_blocks(pictures, Pace(trials), np.random.default_rng(seed)) for seed in (0, 1))
    shown = [trial for block in blocks for trial in block]
    assert trials <= len(shown) < trials + classes and blocks != again
    assert max(map(len, blocks)) <= 120
    for part in blocks if classes < 100 else [shown]:
        counts = Counter(pictures[trial.picture].label for trial in part)
        assert len(counts) == classes and len(set(counts.values())) == 1
    assert np.ptp(list(Counter(trial.picture for trial in shown).values())) <= 1
    assert 0.35 <= min(trial.pause for trial in shown) < max(trial.pause for trial in shown) <= 0.65


def test_a_study_grows_and_reads_with_no_key(tmp_path):
    write_pictures(tmp_path / "pictures", ("Äpfel 50%", MARKUP), count=2)
    pictures, study, earlier = find_pictures(str(tmp_path / "pictures")), tmp_path / "study", {}
    written = np.random.default_rng(0).normal(800, 20, (3, 4, 1400)).astype(np.float32)
    for person, x in zip(("anna", "ben", "Anna"), written, strict=True):
        session = Session(study, person, pictures)
        run = session.new_run(STREAM)
        for start in range(0, 1400, 100):
            run.append(x[:, start : start + 100])
        for number, picture in enumerate(pictures):
            run.add_trial(101 + 300 * number, 0.5, picture)
        run.add_dropout(1050)
        run.close()
        bare = session.new_run(STREAM)  # killed before its first trial
        bare.append(x[:, :3])
        bare.close()
        now = file_bytes(study)
        assert all(now[name].startswith(content) for name, content in earlier.items())
        earlier = now
    windows = load_windows(load_config("default", {"data.eeg": str(study)}).data)
    assert (windows.people, windows.channels) == (("anna", "ben"), ("TP9", "Cz"))
    assert [windows.classes[label] for label in windows.label] == [p.label for p in pictures[:3]] * 3
    start, length = windows.start[1], windows.x.shape[2]
    assert start <= 401 and start + length == 401 + 128
    np.testing.assert_allclose(windows.x[1], written[0, [0, 3], start : start + length], rtol=1e-6)
    raw, rows = next(runs_of(study))
    assert raw.ch_names == list(STREAM.channels)
    assert (study / "stimuli" / rows[0]["stim_file"]).read_bytes() == pictures[0].path.read_bytes()


@pytest.mark.parametrize(
    ("classes", "flags", "message"),
    [
        (["a"], [], "at least two classes"),
        (["a", "bad"], [], "marks unusable signal"),
        (["a", "=1+1"], [], "would not keep as text"),
        (["a", "b"], ["--person", "../anna"], "only the letters"),
        (["a", "b"], ["--out", "."], "holds other files"),
        (["a", "b"], ["--out", "pictures/study"], "lies within --images"),
        (["a", "b"], ["--wait", "0", "--stream", "Absent"], "No stream called Absent"),
    ],
)
def test_record_refuses_before_it_writes(classes, flags, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_pictures(tmp_path / "pictures", classes, count=1)
    before = file_bytes(tmp_path)
    with pytest.raises(SystemExit, match="2"):
        cli.main(
            ["record", "--images", "pictures", "--out", "study", "--person", "a", "--no-browser", *flags]
        )
    assert message in capsys.readouterr().err and file_bytes(tmp_path) == before


def test_the_server_answers_only_its_own_page():
    def status(path="", **headers):
        request = urllib.request.Request(page.url + path, headers=headers)
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
                return answer.status
        except urllib.error.HTTPError as error:
            return error.code

    with open_page(0, browser=False) as page:
        assert [status(), status("main.js"), status(Host=f"localhost:{page.port}")] == [200] * 3
        assert [status("server.py"), status("absent.js"), status("picture/0")] == [404] * 3
        assert status(Host=f"other.invalid:{page.port}") == 403
        assert status("socket", Origin="http://other.invalid") == 403
        assert status("socket", Origin="null") == 403
        assert status("picture/0", **{"Sec-Fetch-Site": "cross-site"}) == 403


def show(tab, trials, count):
    onsets = []
    for place in range(count):
        time.sleep(0.3)
        onsets.append((trials[place]["label"], pylsl.local_clock()))
        tab.send("shown", trial=place, time=onsets[-1][1])
    return onsets


def test_a_closed_tab_a_lost_stream_and_a_kill_lose_nothing(tmp_path, headset):
    write_pictures(tmp_path / "pictures", count=2)
    study = tmp_path / "study"
    with record(tmp_path, "--trials", 90) as command:
        with ScriptedTab(command.url) as tab:
            before_closing = show(tab, tab.begin(), 3)
        with ScriptedTab(command.url) as tab:
            until(lambda: tab.state.get("study", {}).get("shown") == 3)
            trials = tab.begin()
            assert len(trials) == 27
            tab.state.pop("halt", None)
            before_loss = show(tab, trials, 2)
            time.sleep(0.7)
            headset.stop()
            show(tab, trials[2:], 3)  # The third of these is new to the command, and has no signal.
            until(lambda: "halt" in tab.state and tab.state["study"]["shown"] == 5)
            assert tab.state["status"]["alert"]
            second = SimulatedHeadset(f"Simulated {MARKUP}")
            before_kill = show(tab, tab.begin(), 8)
            time.sleep(random.Random(0).random())
            command.process.kill()
            killed_at = pylsl.local_clock()
            second.stop()
    shown = (before_closing, before_loss, [onset for onset in before_kill if onset[1] < killed_at - 2])
    for (raw, rows), onsets, sender in zip(runs_of(study), shown, (headset, headset, second), strict=True):
        times = sender.began + raw.get_data("Counter")[0] / 128
        assert np.allclose(np.diff(times), 1 / 128)
        assert len(rows) == len(onsets) or (sender is second and len(rows) > len(onsets))
        for row, (label, moment) in zip(rows, onsets, strict=False):
            assert row["trial_type"] == label == row["stim_file"].split("/")[0]
            assert abs(times[round(float(row["onset"]) * 128)] - moment) <= 0.51 / 128
    assert killed_at - times[-1] < 2


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_a_session_in_the_browser(tmp_path, headset):
    write_pictures(tmp_path / "pictures", (*CLASSES[:2], MARKUP), count=1)
    reports = []
    with record(tmp_path, "--trials", 3) as command, Browser(reports.append) as browser:
        browser.open(command.url)
        until(lambda: "good" in browser.text("contacts"))
        assert MARKUP in browser.text("status")
        browser.resize(375, 700)
        assert browser.value("document.documentElement.scrollWidth") <= 375
        until(browser.begin)
        assert command.process.wait(60) == 0
        until(lambda: "Recorded 3 trials" in browser.text("status"))
    assert not reports and not browser.errors
    assert all(url.startswith((command.url, "data:")) for url in browser.requests)
    [(_, rows)] = runs_of(tmp_path / "study")
    assert sorted(row["trial_type"] for row in rows) == sorted([*CLASSES[:2], MARKUP])
    assert min(np.diff([float(row["onset"]) for row in rows])) > 0.28
