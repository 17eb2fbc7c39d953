"""`eeg2img generate` with a model of pairs: the best matches for new recordings, and their images."""

from dataclasses import replace

import numpy as np

from eeg2img_jax.data.fingerprints import seen_in_training
from eeg2img_jax.data.pairs import pictures_of, places_in
from eeg2img_jax.data.records import Windows
from eeg2img_jax.evaluate.generated import pooled_groups
from eeg2img_jax.evaluate.matches import Matches
from eeg2img_jax.pipeline.generation import MANIFEST, SHEET, file_names, prepare_folder, write_images
from eeg2img_jax.report.pairs_files import write_embeddings, write_match_manifest, write_match_sheet
from eeg2img_jax.runtime.outputs import OutputFolder
from eeg2img_jax.saved.gallery import gallery_in, retrieve
from eeg2img_jax.saved.predictor import Predictor

_EMBEDDINGS = "embeddings.npz"


def write_matches(
    predictor: Predictor,
    windows: Windows,
    output: OutputFolder,
    *,
    person: str = "",
    seed: int = 0,
    batch_size: int = 16,
    pool: bool = False,
    pool_trials: int = 0,
) -> Matches:
    """Pooling joins the trials of one picture, where the files name it. `person` says whose they all are."""
    model, params, out, picture = predictor.model, predictor.params, output.path, pictures_of(windows)
    people = predictor.people_of(windows, person)
    groups = pooled_groups(
        replace(windows, label=picture) if windows.pictures else windows, pool, pool_trials
    )
    first, gallery = np.array([members[0] for members in groups]), gallery_in(params)
    recordings, starts = [windows.recordings[k] for k in windows.recording[first]], windows.start[first]
    files = file_names(recordings, starts)
    prepare_folder(output, files, [MANIFEST, _EMBEDDINGS, SHEET])

    each = predictor.decode(windows.x, people).codes
    codes = np.stack([each[members].mean(0) for members in groups])
    write_images(predictor, out, files, codes, np.stack([np.full(len(groups), seed), starts], 1), batch_size)
    matches = Matches(
        files,
        recordings,
        starts,
        [(*windows.pictures, "")[index] for index in picture[first]],
        gallery,
        np.append(places_in(gallery, windows.pictures), -1)[picture[first]],
        *retrieve(model, params, codes),
        seen_in_training(windows, model.fingerprints)[windows.recording[first]],
    )
    write_embeddings(out / _EMBEDDINGS, codes, matches.truth, gallery.names, params["gallery"]["embeddings"])
    write_match_manifest(out / MANIFEST, matches)
    write_match_sheet(out / SHEET, matches, model.scores, seed)
    return matches
