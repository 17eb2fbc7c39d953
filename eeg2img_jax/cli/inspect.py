"""`eeg2img inspect`: what is in these recordings?"""

import argparse
from statistics import median
from typing import Any

from eeg2img_jax.config import load_config
from eeg2img_jax.data.readers.text import listed
from eeg2img_jax.runtime.files import to_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a file or folder of recordings, or `demo`")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.epilog = "--config.data.KEY=VALUE changes how files are read, as in training. See docs/formats.md."


def run(args: argparse.Namespace) -> None:
    from eeg2img_jax.data.summary import summarise

    summary = summarise(args.path, load_config("default", args.changes).data)
    print(to_json(summary) if args.json else _as_text(summary))


def _as_text(summary: dict[str, Any]) -> str:
    def counted_list(key: str, most: int) -> str:
        return f"{len(summary[key])}: {listed(summary[key], most)}" if summary[key] else "none"

    seconds = summary["seconds"]
    medians = [value for value in summary["median_uv"].values() if value is not None]
    each = f"; each {min(seconds):.1f} to {max(seconds):.1f} s, median {median(seconds):.1f}"
    rows = {
        "Recordings": counted_list("recordings", 3),
        "People": counted_list("people", 8),
        "Classes": counted_list("classes", 30),
        "Channels": counted_list("channels", 64),
        "Not EEG": counted_list("other_channels", 8),
        "Rate": f"{summary['rate_hz']:g} Hz",
        "Duration": f"{sum(seconds):,.1f} s, {summary['samples']:,} samples{each * (len(seconds) > 1)}",
        "Medians": f"{min(medians):,.2f} to {max(medians):,.2f} µV" if medians else "none",
        "Events": listed((f"{name} ×{count}" for name, count in summary["events"].items()), 30),
        "Trials": f"{summary['trials']:,}",
        "Windows": f"{summary['windows']:,}",
    }
    if summary["pictures"]:
        rows["Pictures"] = f"{summary['pictures']:,}"
    if summary["split"] or summary["problem"]:
        rows["Auto split"] = summary["split"] or f"none. {summary['problem']}"
    lines = [f"{title:<12}{text}" for title, text in rows.items()]
    lines += [f"{'Unreadable':<12}{problem}" for problem in summary["unreadable"].values()]
    return "\n".join(lines + [f"{'Note':<12}{note}" for note in summary["notes"]])
