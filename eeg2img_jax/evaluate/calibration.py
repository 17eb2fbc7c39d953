"""Whether probabilities mean what they say, with all classes weighted equally."""

import numpy as np
from jaxtyping import Float, Int
from scipy import optimize, special

Logits = Float[np.ndarray, "windows classes"]
Labels = Int[np.ndarray, " windows"]

_BINS = 5
_TEMPERATURES = 1e-2, 1e3


def class_weights(label: Labels) -> Float[np.ndarray, " windows"]:
    """They add up to 1, and to the same within each class."""
    weight = 1 / np.bincount(label)[label]
    return weight / weight.sum()


def calibration_error(logits: Logits, label: Labels) -> float:
    """Of the top class, in five bins of equal count."""
    confidence = special.softmax(logits.astype(float), -1).max(-1)
    gap = class_weights(label) * ((logits.argmax(-1) == label) - confidence)
    return float(sum(abs(gap[rows].sum()) for rows in np.array_split(np.argsort(confidence), _BINS)))


def fit_temperature(logits: Logits, label: Labels, trials: int) -> float:
    """What to divide the logits by. They must come from weights that have not seen these `trials`."""
    logits, weight = logits.astype(float), class_weights(label)
    # Platt's doubt: a few trials that are all right do not justify certainty.
    doubt = 1 / (trials + 2)
    target = (1 - doubt) * logits[np.arange(len(label)), label] + doubt * logits.mean(-1)

    def loss(log_temperature: float) -> float:
        scale = np.exp(-log_temperature)
        return float(weight @ (special.logsumexp(scale * logits, -1) - scale * target))

    return float(np.exp(optimize.minimize_scalar(loss, bounds=np.log(_TEMPERATURES), method="bounded").x))
