"""Reports, from a tiny run and from simulated evidence of awkward runs."""

import json
import os
import re
import shutil
import subprocess
import warnings
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image
from simulated import file_bytes, tiny_config

from eeg2img_jax import report
from eeg2img_jax.audit import run_audit
from eeg2img_jax.data.records import Split, Windows
from eeg2img_jax.evaluate.images import ImageEvidence
from eeg2img_jax.evaluate.plain import from_plain
from eeg2img_jax.evaluate.responses import class_responses
from eeg2img_jax.evaluate.results import RunScores
from eeg2img_jax.report.run_page import opening
from eeg2img_jax.report.summary import encoder_sentence, scores_document

SCRIPT, FORMULA, ARABIC = "<script>x</script>", "=1+1", "تسجيل.edf"
NAMES = (SCRIPT, FORMULA, "تفاحة", "猫", r"$\broken{$", "_hidden", "../up", "long" * 30, "Apple")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.text, self.tags, self.addresses = "", set(), []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.text += text


@pytest.fixture
def scores(tiny_run):
    return json.loads((tiny_run / "scores.json").read_bytes())


def typed(scores):
    return from_plain(scores, RunScores)


def large_run(workdir):
    """Simulated evidence of a mixed run: 40 awkward classes, 64 channels, 45,000 windows, every score."""
    config, scores = (json.loads((workdir / name).read_bytes()) for name in ("config.json", "scores.json"))
    random, index = np.random.default_rng(0), np.arange(45_000)
    classes, label = (*NAMES, *(f"class {k}" for k in range(40 - len(NAMES)))), index % 40
    windows = Windows(
        np.broadcast_to(random.normal(size=(64, 32)).astype(np.float32), (len(index), 64, 32)),
        *(label, index % 23, index % 2, index // 100, index),
        *(classes, tuple(f"E{k}" for k in range(64)), classes[:23], (ARABIC, SCRIPT)),
        rate_hz=128.0,
        recorded_at=np.zeros(2),
    )
    split = Split("window", index[9000:], index[4500:9000], index[:4500], True, "Recordings are shared.")
    pixels, shown = random.integers(0, 256, (390, 32, 32, 3), np.uint8), np.flatnonzero(label < 39)[:390]
    judged = np.where(shown % 7, label[shown], 0)
    by_class = dict.fromkeys(classes, 0.25)
    scores |= {"split": "window", "mixed": True, "split_description": split.description}
    honest = {"split": "person", "balanced_accuracy": dict.fromkeys(scores["baselines"]["names"], 0.027)}
    scores["baselines"]["honest"] = honest | {"description": "5 of 23 people are held out whole."}
    images = scores["images"]
    images |= {"diversity_by_class": by_class, "diversity_real_by_class": by_class}
    images |= {"confusion": np.eye(40, dtype=int).tolist(), "variety": 0.1, "variety_real": 1.0}
    for name, value in {
        "inception_score": 4.25,
        "inception_score_all": 4.5,
        "fid": 123.4,
        "kid": 0.05,
    }.items():
        images |= {name: value, f"{name}_std": 0.01, f"{name}_real": None, f"{name}_method": {}}
    return report.RunEvidence(
        config=config,
        command=f"eeg2img --config.data.classes='{SCRIPT}'",
        scores=typed(scores),
        history=[json.loads(line) for line in (workdir / "metrics.jsonl").read_text().splitlines()],
        windows=windows,
        parts={"train": split.train, "validation": split.validation, "test": split.test},
        responses=class_responses(windows, split.train[:400], 0),
        codes=random.normal(size=(len(index), 8)) + 3 * random.normal(size=(40, 8))[label],
        predicted=label,
        samples=report.Samples(shown, label[shown], judged, pixels),
        images=ImageEvidence(shown, judged, pixels[:8], pixels[8:16], np.linspace(0, 1, 8)),
    )


@pytest.fixture(scope="module")
def large_report(tiny_run, tmp_path_factory):
    folder, run = tmp_path_factory.mktemp("report"), large_run(tiny_run)
    with warnings.catch_warnings(action="error", category=UserWarning):  # such as a missing glyph
        report.write_run_report(folder, run)
        report.write_samples(folder / "samples.png", run.samples, run.windows.classes, run.scores)
    return folder


@pytest.fixture(scope="module")
def ablation_report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ablation")
    report.write_sheet(folder / "grid.png", [(SCRIPT, np.zeros((10, 32, 32, 3), np.uint8))], FORMULA)
    table = {"title": "Scores", "note": ARABIC, "header": ["Variant", *NAMES], "rows": [["a", *NAMES]]}
    ablation = {"question": SCRIPT, "answer": ["Yes.", "By little.", "Third."], "variants": {FORMULA: {}}}
    ablation |= {"split": "window", "mixed": True, "split_description": "Shared.", "tables": [table]}
    report.write_ablation_report(folder, ablation, "eeg2img ablate")
    return folder


@pytest.fixture(scope="module")
def audit_report(tiny_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit")
    audit = run_audit(tiny_config(tiny_data, {"audit.steps": 0, "audit.permutations": 199}), folder)
    audit["data"] |= {"classes": NAMES, "channels": [ARABIC]}
    report.write_audit_report(folder, audit, "eeg2img audit")
    return folder


def test_an_audit_report_holds_all_that_the_audit_says(audit_report):
    audit, page = json.loads((audit_report / "audit.json").read_bytes()), Page(audit_report / "report.html")
    for words in (audit["verdict"], *audit["sentences"], *audit["advice"], *audit["table"][-1]):
        assert words in page.text


def test_the_summary_of_a_mixed_run_gives_the_honest_figure(tiny_run):
    summary = report.summarise_run(scores_document(large_run(tiny_run).scores))
    for words in (
        "(MIXED): Recordings are shared.",
        "honest split, by person: channel means 2.7%",
        "FID 123.4",
    ):
        assert words in summary


def test_a_run_report_holds_its_scores_and_figures(tiny_run, scores):
    page = Page(tiny_run / "report.html")
    for words in (*opening(typed(scores)), scores["encoder"]["sentence"], "0.6501", "4.62", "are left out"):
        assert words in page.text
    assert "MIXED" not in page.text
    pictures = sorted((tiny_run / "figures").glob("*.png"))
    assert len(pictures) == 7
    assert all(path.with_suffix(".pdf").read_bytes().startswith(b"%PDF") for path in pictures)


def test_a_large_mixed_run_is_marked_and_stays_light(large_report):
    page = Page(large_report / "report.html")
    for words in (
        "MIXED",
        "does not show brain decoding",
        "2.7%",
        "123.4",
        "0.7213",
        "nearly the same image",
    ):
        assert words in page.text
    assert (large_report / "report.html").stat().st_size < 5e6


def test_names_stay_text_and_a_page_needs_no_other_file(large_report, ablation_report, audit_report):
    for folder in (large_report, ablation_report, audit_report):
        page = Page(folder / "report.html")
        assert all(name in page.text for name in (*NAMES, ARABIC))
        assert "script" not in page.tags
        assert {address[:5] for address in page.addresses} == {"data:"}


def test_the_same_run_gives_the_same_bytes(tiny_run, large_report, tmp_path):
    report.write_run_report(tmp_path, large_run(tiny_run))
    assert file_bytes(tmp_path).items() <= file_bytes(large_report).items()


@pytest.mark.parametrize(
    ("split", "mixed", "above_chance", "words"),
    [
        ("person", False, True, "not show what a person saw"),
        ("recording", False, True, "not show that it works for a new person"),
        ("person", False, False, "not show that anything was read"),
        ("window", True, True, "recordings are shared"),
        ("given", True, True, "recordings may be shared"),
    ],
)
def test_the_opening_says_what_is_not_shown(scores, split, mixed, above_chance, words):
    scores |= {"split": split, "mixed": mixed}
    scores["encoder"]["above_chance"] = above_chance
    shows, does_not = opening(typed(scores))
    assert words in does_not
    assert ("not clearly above" in shows) != above_chance


def test_the_summary_warns_only_below_half_the_real_variety(scores):
    for variety, warned in ((0.49, True), (0.51, False), (float("nan"), False)):
        scores["images"] |= {"variety": variety, "variety_real": 1.0}
        assert ("WARNING" in report.summarise_run(scores)) == warned


def test_a_sheet_enlarges_small_images_and_frames_only_misses(tmp_path):
    green = np.broadcast_to(np.uint8([0, 255, 0]), (2, 32, 32, 3))
    report.write_sheet(
        tmp_path / "sheet.png", [("a", green), ("b", green[:0])], "", missed=[[False, True], []]
    )
    pixels = np.asarray(Image.open(tmp_path / "sheet.png"), int)
    is_green, is_red = (pixels == (0, 255, 0)).all(-1), pixels[..., 0] - pixels[..., 1] > 100
    first_miss = np.flatnonzero(is_red.any(0))[0]
    assert is_green[:, :first_miss].sum() == 96 * 96
    assert is_green[:, first_miss:].any()


_FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-sync --disable-component-update --allow-file-access-from-files --enable-logging=stderr --dump-dom"""
# Chromium's window cannot be as narrow as a phone, so the page goes into a frame. Its parent measures it.
_FRAME = """<!doctype html><iframe src="{source}" width="{width}" height="800" style="border: 0" onload="
  const page = this.contentDocument;
  document.title = JSON.stringify({{
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    broken: [...page.images].filter(image => !image.naturalWidth).length,
    requests: this.contentWindow.performance.getEntriesByType('resource').length,
    scripts: page.scripts.length,
    shows_names: ['{script}', '{formula}', '{arabic}'].every(name => page.body.innerText.includes(name)),
  }})"></iframe>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
@pytest.mark.parametrize("width", [1280, 375])
@pytest.mark.parametrize("page", ["large_report", "ablation_report", "audit_report"])
def test_chromium_shows_the_page_with_no_error_and_no_request(request, tmp_path, page, width):
    source = (request.getfixturevalue(page) / "report.html").as_uri()
    frame = _FRAME.format(source=source, width=width, script=SCRIPT, formula=FORMULA, arabic=ARABIC)
    (tmp_path / "frame.html").write_text(frame, encoding="utf-8-sig")
    flags = _FLAGS.split() + ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        "chromium",
        *flags,
        f"--user-data-dir={tmp_path / 'profile'}",
        (tmp_path / "frame.html").as_uri(),
    ]
    shown = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    # The page's policy would block a request, and the console would tell of it.
    assert "CONSOLE" not in shown.stderr
    found = json.loads(re.search("<title>(.*?)</title>", shown.stdout)[1])
    assert found == {"overflow": 0, "broken": 0, "requests": 0, "scripts": 0, "shows_names": True}


def test_a_margin_is_taken_from_the_number_that_it_names(scores):
    encoder = scores["encoder"]
    encoder["balanced_accuracy_method"] |= {"value": 0.631, "low": 0.6, "high": 0.66}
    scores |= {"chance": 0.5, "majority": 0.516}
    encoder |= {"balanced_chance": 0.5, "accuracy": 0.631, "accuracy_interval": [0.6, 0.66]}
    assert "13.1 points above chance, 50.0%" in encoder_sentence(typed(scores))
    del encoder["balanced_accuracy_method"]  # as format 1 has it
    assert "11.5 points above 51.6% for always naming the commonest" in encoder_sentence(typed(scores))


def test_a_local_judge_is_not_said_to_see_the_class(tiny_run):
    text = Page(tiny_run / "report.html").text
    assert "sorted into the right class by a local judge" in text and "show the right class" not in text
    assert "near copies" in text


@pytest.mark.parametrize("split", ["person", "recording"])
def test_an_interval_promises_nothing_of_strangers_unless_people_were_held_out(scores, split):
    scores["split"] = split
    scores["encoder"]["balanced_accuracy_method"] |= {"about": "people", "people": 5}
    assert ("if they too are trained on" in encoder_sentence(typed(scores))) == (split != "person")
