"""Prints docs/config.md. A test keeps the two equal."""

from eeg2img_jax.config import config_keys, flatten, load_config

INTRO = """\
# Config reference

<!-- Made by: python scripts/config_reference.py > docs/config.md -->

`--config` takes a preset's name or a Python file with `get_config()`. To write one, copy from `configs/`.
`--config.KEY=VALUE` changes one key. The defaults below are the preset `default`.

| Preset | Is |
|---|---|
| `demo` | real EEG and real digits from installed packages; minutes on a laptop |
| `default` | [our recipe](generator.md), on an honest split; sized for a GPU |
| `small` | `default`, sized for a CPU |
| `pairs`, `demo_pairs` | [each trial with the very picture seen](pairs.md); the second needs no download |
| `paper` | [the paper as written](paper.md), with its split |
| `thoughtviz`, `acgan`, `acgan_onehot` | the paper's baselines |
| `ablations/…` | for [`eeg2img ablate`](ablations.md) |
"""


def reference() -> str:
    paper, lines, section = flatten(load_config("paper")), [INTRO.rstrip()], None
    for name, key in config_keys().items():
        if name.rpartition(".")[0] != section:
            section = name.rpartition(".")[0]
            lines += [
                "",
                f"## {section or 'The run'}",
                "",
                "| Key | Default | In `paper` | Meaning |",
                "|---|---|---|---|",
            ]
        default = "" if key.default == "" else f"`{key.default}`"
        changed = "" if paper[name] == key.default else f"`{paper[name]}`"
        choices = f" One of {', '.join(f'`{choice}`' for choice in key.choices)}." if key.choices else ""
        lines.append(f"| `{name}` | {default} | {changed} | {key.meaning}{choices} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(reference())
