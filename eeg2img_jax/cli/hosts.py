"""The flags that spread a command over many hosts."""

import argparse
from pathlib import Path

from eeg2img_jax.runtime.errors import UserError


def add_host_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("many hosts")
    group.add_argument(
        "--coordinator", metavar="HOST:PORT", help="the first process; `auto` on Slurm or a TPU VM"
    )
    group.add_argument("--processes", type=int, metavar="N", help="how many processes take part")
    group.add_argument("--process-id", type=int, metavar="I", help="this one's number, from 0")


def workdir_of(args: argparse.Namespace) -> Path:
    return Path(args.workdir or Path("runs", Path(args.config).stem))


def start_hosts(args: argparse.Namespace, batch_size: int = 0) -> bool:
    """Joins the other processes, if asked to. Returns whether this one speaks to the user."""
    given = [flag is not None for flag in (args.coordinator, args.processes, args.process_id)]
    if (
        args.coordinator != "auto"
        and any(given)
        and not (all(given) and 0 <= args.process_id < args.processes)
    ):
        raise UserError(
            "Give --coordinator HOST:PORT, --processes N and --process-id below N, or --coordinator auto."
        )

    from eeg2img_jax.runtime import allocator, hosts, startup

    allocator.keep_freed_memory()  # before joining starts a thread
    if args.coordinator:
        hosts.join_hosts(args.coordinator, args.processes, args.process_id)
    startup.setup(batch_size)
    hosts.choose_first_process(workdir_of(args))
    return hosts.is_first_process()
