"""Flags in, one call out. A command's heavy imports wait until it runs."""

import argparse
import atexit
import gc
import importlib
import io
import os
import shlex
import sys
from collections.abc import Sequence

from eeg2img_jax.runtime.errors import RunError, UserError

# Each is a module here, with `add_arguments(parser)` and `run(args)`.
COMMANDS = {
    "train": "read, train, score and report (the default command)",
    "audit": "can these recordings be decoded at all?",
    "ablate": "variants × seeds, in one table",
    "inspect": "what is in these recordings?",
    "generate": "images from new recordings",
    "score": "scores of any folder of images",
    "record": "record a study from a headset",
    "live": "pictures from a headset, as they come",
    "replay": "play a recording as a stream",
}
_OVERRIDE = "--config."


def add_config_arguments(parser: argparse.ArgumentParser, default: str | None = None) -> None:
    """`--config` and `--workdir`. The `--config.KEY=VALUE` flags arrive as the dict `args.changes`."""
    parser.add_argument(
        "--config", default=default, required=default is None, metavar="NAME_OR_FILE", help="a preset or file"
    )
    parser.add_argument("--workdir", metavar="DIR", help="where results go (default: under runs/)")
    parser.add_argument("--overwrite", action="store_true", help="replace whatever is in the way in DIR")
    parser.epilog = "--config.KEY=VALUE changes one key, as in --config.data.eeg=DIR. See docs/config.md."


def _split_overrides(words: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    rest, changes, stream = [], {}, iter(words)
    for word in stream:
        if not word.startswith(_OVERRIDE):
            rest.append(word)
            continue
        name, equals, value = word.removeprefix(_OVERRIDE).partition("=")
        changes[name] = value if equals else next(stream, "--")
        if not equals and changes[name].startswith("--"):
            raise UserError(f"{word} has no value. Write {word}=VALUE.")
    return rest, changes


def _parse(words: Sequence[str]) -> argparse.Namespace:
    rest, changes = _split_overrides(words)
    if not words:
        rest = ["--help"]
    elif not rest or (rest[0].startswith("-") and rest[0] not in ("-h", "--help")):
        rest = ["train", *rest]
    parser = argparse.ArgumentParser(
        prog="eeg2img", description="Images from EEG.", epilog="To try it: eeg2img --config demo"
    )
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name == rest[0]:
            module = importlib.import_module(f"{__name__}.{name}")
            module.add_arguments(command)
            command.set_defaults(
                run=module.run, changes=changes, command_line=shlex.join(["eeg2img", *words])
            )
    return parser.parse_args(rest)


def main(words: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack a character, such as α
        sys.stdout.reconfigure(errors="backslashreplace")
    gc.set_threshold(100_000)  # imports and tracing make millions of objects that are no garbage
    atexit.register(gc.freeze)  # and collecting them at the end takes seconds
    try:
        args = _parse(sys.argv[1:] if words is None else words)
        args.run(args)
    except (UserError, RunError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        place = f"{error.filename}: " if error.filename else ""
        print(f"error: {place}{cause}. Mend that and run the same command again.", file=sys.stderr)
        sys.exit(UserError.exit_code)
    except KeyboardInterrupt:
        sys.exit(130)
