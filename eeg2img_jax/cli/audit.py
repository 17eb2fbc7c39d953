"""`eeg2img audit`."""

import argparse
from pathlib import Path

from eeg2img_jax.cli import add_config_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser, default="default")


def run(args: argparse.Namespace) -> None:
    from eeg2img_jax.config import load_config

    config = load_config(args.config, args.changes)

    from eeg2img_jax.audit import run_audit
    from eeg2img_jax.report.audit_document import summarise_audit
    from eeg2img_jax.report.pairs_audit import summarise_picture_audit

    workdir = Path(args.workdir or Path("runs", f"{Path(args.config).stem}-audit"))
    audit = run_audit(config, workdir, overwrite=args.overwrite)
    summary = summarise_picture_audit(audit) if config.data.paired else summarise_audit(audit)
    print(f"\n{summary}\n\nSee {workdir / 'report.html'}.")
