"""The encoder for trials that are paired with pictures. Its code has a high cosine with the picture seen."""

from typing import TYPE_CHECKING, Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from eeg2img_jax.data.records import Split, Windows
from eeg2img_jax.encoders import CodesAndLogits, Eeg, Encoder, PairFit, Person
from eeg2img_jax.encoders.contrastive import targets
from eeg2img_jax.encoders.contrastive.network import band_limit, build_network
from eeg2img_jax.metrics.retrieval import unit_length
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.training.fit import Params, Spec

if TYPE_CHECKING:
    from eeg2img_jax.training.trainer import Trainer

Embeddings = Float[np.ndarray, "pictures code"]


def _apply(spec: Spec, params: Params, eeg_uv: Eeg, person: Person) -> CodesAndLogits:
    module = build_network(spec.config, len(spec.people), len(spec.channels))
    variables = {"params": params["params"]["network"], "fitted": params["fitted"]}
    predicted: Any = module.apply(variables, band_limit(params["fitted"]["basis"], eeg_uv), person)
    codes = (predicted * jnp.sqrt(params["mix"])[:, None]).reshape(len(eeg_uv), -1)
    return codes, codes[:, :0]


def _embedded(params: Params, projected: np.ndarray) -> Embeddings:
    weights = np.exp(params["params"]["emphasis"]) * np.sqrt(params["mix"])[:, None]
    return unit_length((projected * weights).reshape(len(projected), -1))


def embed_pixels(spec: Spec, params: Params, pixels: targets.Pixels, weights_folder: str) -> Embeddings:
    """Pictures of `data.image_size`, as vectors of length 1 in the space of the codes."""
    names = targets.target_names(spec.config["pairs"]["targets"])
    features = targets.picture_features(pixels, names, weights_folder)
    return _embedded(params, targets.project(features, params["projections"]))


def _fit(trainer: "Trainer", spec: Spec, windows: Windows, split: Split) -> PairFit:
    from eeg2img_jax.encoders.contrastive.stage import contrastive_stage

    config, names = trainer.config, targets.target_names(trainer.config.pairs.targets)
    projections, projected = targets.fit_targets(windows, split, config)
    causes = config.encoder.to_dict(), config.pairs.to_dict(), trainer.hashes
    fit = trainer.run(contrastive_stage(config, windows, split, projected), causes)
    kept = next(r for r in trainer.history if (r["stage"], r["step"]) == ("encoder", fit.kept_step))
    mix = {name: kept[f"validation_mix_{name}"] for name in names}
    params = fit.params | {"projections": projections, "mix": np.array(list(mix.values()), np.float32)}
    return PairFit(
        params, fit.parameters, fit.steps, fit.kept_step, embeddings=_embedded(params, projected), mix=mix
    )


def _check(spec: Spec) -> None:
    if not spec.paired:
        raise UserError("encoder.model=contrastive needs the picture of each trial. Use --config pairs.")
    names = targets.target_names(spec.config["pairs"]["targets"])
    targets.network_weights(names, spec.config["eval"]["weights"])


CONTRASTIVE = Encoder(fit=_fit, apply=_apply, check=_check, paired=True)
