"""`eeg2img ablate`."""

import argparse
from dataclasses import replace

from eeg2img_jax.cli import add_config_arguments
from eeg2img_jax.cli.hosts import add_host_arguments, start_hosts, workdir_of
from eeg2img_jax.runtime.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument(
        "--seeds", type=int, metavar="N", help="how many seeds, counted up from the key `seed`"
    )
    parser.add_argument(
        "--vary",
        action="append",
        default=[],
        metavar="KEY=A,B",
        help="adds the first variant again with each value, as in gan.noise_dim=10,300",
    )
    parser.add_argument(
        "--recipe", metavar="PRESET", help="starts from this preset's GAN, as in --recipe default"
    )
    add_host_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from eeg2img_jax.config import override
    from eeg2img_jax.config.ablation import gan_recipe_of, load_ablation

    ablation = load_ablation(args.config)
    if args.seeds is not None:
        if args.seeds < 1:
            raise UserError(f"--seeds must be at least 1, not {args.seeds}.")
        ablation = replace(ablation, seeds=args.seeds)
    if args.recipe:
        ablation = replace(ablation, base=override(ablation.base, gan_recipe_of(args.recipe)))
    for flag in args.vary:
        from eeg2img_jax.report.privacy import public_value  # a variant's name goes into the report

        key, _, values = flag.partition("=")
        first = next(iter(ablation.variants.values()))
        added = {
            f"{key}={value if public_value(key, value) == value else number}": {**first, key: value}
            for number, value in enumerate(values.split(","), 1)
        }
        ablation = replace(ablation, variants={**ablation.variants, **added})
    base = override(ablation.base, args.changes)  # a mistyped key should not wait for JAX to load
    speaks = start_hosts(args, base.gan.batch_size)

    from eeg2img_jax.ablate import run_ablation
    from eeg2img_jax.report.ablation_tables import as_markdown

    workdir = workdir_of(args)
    result = run_ablation(ablation, workdir, args.changes, args.command_line, args.overwrite)
    if speaks:
        print("", as_markdown(result), result["question"], *result["answer"], sep="\n")
        print(f"See {workdir / 'report.html'}.")
