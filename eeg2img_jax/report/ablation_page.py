"""The report of `eeg2img ablate`."""

from pathlib import Path
from typing import Any

from eeg2img_jax.report.page import data_uri, write_page


def write_ablation_report(folder: Path, ablation: dict[str, Any], command: str) -> None:
    """`ablation` is what ablation.json holds. `folder` may hold `grid.png`."""
    grid = folder / "grid.png"
    write_page(
        folder,
        "ablation.html",
        ablation=ablation,
        opening=ablation["answer"][:2],
        grid=data_uri(grid.read_bytes()) if grid.is_file() else "",
        command=command,
    )
