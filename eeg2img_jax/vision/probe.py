"""A judge of classes that no generator trained against."""

import numpy as np
from jaxtyping import Float, Int
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits


def fit_probe(features: Float[np.ndarray, "images width"], label: Int[np.ndarray, " images"]) -> Pipeline:
    """A linear probe. The penalty is strong because features often outnumber images, and is never tuned."""
    model = LogisticRegression(C=0.01, class_weight="balanced", max_iter=1000)
    # NumPy's and SciPy's thread pools fight over the cores, which makes the fit several times slower.
    with threadpool_limits(1):
        return make_pipeline(StandardScaler(), model).fit(features, label)
