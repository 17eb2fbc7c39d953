"""`eeg2img train`."""

import argparse
from pathlib import Path

from eeg2img_jax.cli import add_config_arguments
from eeg2img_jax.cli.hosts import add_host_arguments, start_hosts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser, default="default")
    add_host_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from eeg2img_jax.config import load_config

    config = load_config(args.config, args.changes)
    speaks = start_hosts(args, config.gan.batch_size)

    from eeg2img_jax.pipeline import train_model
    from eeg2img_jax.report import summarise_run

    workdir = Path(args.workdir or Path("runs", Path(args.config).stem))
    scores = train_model(config, workdir, overwrite=args.overwrite)
    if speaks:
        first = "samples.png" if {"images", "retrieval"} & scores.keys() else "predictions.csv"
        print(f"\n{summarise_run(scores)}\nSee {workdir / first} and {workdir / 'report.html'}.")
