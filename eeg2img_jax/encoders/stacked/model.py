"""The stacked encoder as a pure JAX function, and as a linen module."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from eeg2img_jax.encoders.stacked.arrays import Weights
from eeg2img_jax.encoders.stacked.fitting import Examples, fit_stacked
from eeg2img_jax.encoders.stacked.front import views_of
from eeg2img_jax.encoders.stacked.people import recognise
from eeg2img_jax.encoders.stacked.power import power_measures
from eeg2img_jax.encoders.stacked.readers import own_scores, shared_scores
from eeg2img_jax.encoders.stacked.weighing import weighed

Outputs = tuple[Float[Array, "batch code"], Float[Array, "batch classes"]]


@jax.jit
def encode(
    variables: Weights, eeg_uv: Float[Array, "batch channels samples"], person: Int[Array, " batch"]
) -> Outputs:
    """`person` is -1 where the window itself must tell."""
    params, fitted = variables["params"], variables["fitted"]
    tones = params["shared"]["tones"]

    def own(inputs: Any) -> Array:
        place, white, measures = inputs
        weights = jax.tree.map(lambda leaf: leaf[place], params["own"])
        return own_scores(weights, tones, white[None], [measure[None] for measure in measures])[0]

    with jax.default_matmul_precision("highest"):
        views = views_of(fitted["front"], eeg_uv.astype(jnp.float32))
        measures = power_measures(fitted["front"], tones, views)
        scores = shared_scores(params["shared"], views.white, measures)
        logits = weighed(params["trust"], scores)
        if "own" in params:
            told = fitted["places"][person].astype(jnp.int32)
            place = jnp.where(person >= 0, told, recognise(fitted["recogniser"], measures[-1]))
            # One window at a time: a batch would hold a copy of a person's readers for each.
            scores = jnp.concatenate([scores, jax.lax.map(own, (place, views.white, measures))], -1)
            logits = jnp.where(place[:, None] >= 0, weighed(params["own_trust"], scores), logits)
        return logits @ fitted["code"], logits


class Stacked(nn.Module):
    """Applies fitted variables. `init` gives readers of noise, from which gradient descent can start."""

    classes: int
    code_size: int

    def _untrained(self, channels: int, samples: int) -> Weights:
        rows = np.arange(max(2 * self.classes, 32))
        noise = 10 * np.random.default_rng(0).standard_normal((len(rows), channels, samples), np.float32)
        examples = Examples(noise, rows, rows % self.classes, 0 * rows, rows)
        settings = {"low_hz": 0.0, "high_hz": 0.0, "code_size": self.code_size}
        variables = fit_stacked(examples, self.classes, 1, 128.0, settings, for_strangers=True).variables
        variables["params"]["trust"]["readers"][:] = 0.1
        variables["fitted"]["code"] /= np.linalg.norm(variables["fitted"]["code"], axis=1).max()
        return variables

    @nn.compact
    def __call__(self, x: Float[Array, "batch channels samples"], train: bool = False) -> Outputs:
        if self.is_initializing():
            for collection, parts in self._untrained(*x.shape[1:]).items():
                for name, part in parts.items():
                    self.put_variable(collection, name, jax.tree.map(jnp.asarray, part))
        return encode(dict(self.variables), jnp.asarray(x), jnp.full(len(x), -1))
