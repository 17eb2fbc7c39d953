import json

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_sample_image

from eeg2img_jax import metrics
from eeg2img_jax.cli import main
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.vision.pretrained import Inception
from eeg2img_jax.vision.weights import find_weights


def crops(name):
    return [load_sample_image(name)[50 * i :, 90 * i :][: 60 + 30 * i, :120] for i in range(4)]


@pytest.fixture
def folders(tmp_path):
    for folder, name in (("out", "china.jpg"), ("real/roses", "flower.jpg")):
        (tmp_path / folder).mkdir(parents=True)
        for index, crop in enumerate(crops(name)):
            Image.fromarray(crop).save(tmp_path / folder / f"{index}.png")
    return tmp_path


@pytest.fixture
def weights():
    try:
        return find_weights()
    except UserError as error:
        pytest.skip(str(error))


def score(folders, *flags, images="out"):
    main(["score", str(folders / images), "--reference", str(folders / "real"), *flags])


def test_json_holds_what_the_pure_functions_give(folders, weights, capsys):
    score(folders, "--json", "--weights", str(weights.parent))
    scores, inception = json.loads(capsys.readouterr().out), Inception(weights)
    x, y = (
        inception.features(np.stack([*map(Inception.resize, crops(name))]))
        for name in ("china.jpg", "flower.jpg")
    )
    assert scores["fid"] == pytest.approx(metrics.fid(x, y), rel=1e-4)
    assert scores["kid"] == pytest.approx(float(metrics.kid(x, y)), rel=1e-3)
    assert scores["fid_std"] > 0 < scores["fid_real"]
    expected = {"network": "timm/inception_v3.tv_in1k", "samples": 4, "real_samples": 2, "seed": 0}
    assert scores["fid_method"].items() >= expected.items()


def test_a_folder_is_at_no_distance_from_itself(folders, weights, capsys):
    score(folders, "--samples", "2", images="real")
    lines = capsys.readouterr().out.splitlines()
    name, fid, spread, real = next(line for line in lines if line.startswith("FID")).split()
    assert (name, float(fid), spread, real) == ("FID", pytest.approx(0, abs=1e-3), "-", "-")
    assert "2 images against 2 real ones" in "".join(lines) and lines[1].startswith("KID by DINOv2")


@pytest.mark.parametrize(
    ("images", "flags", "message"),
    [
        ("absent", [], "absent"),
        ("lonely", [], "at least 2"),
        ("out", ["--samples", "1"], "--samples"),
        ("out", ["--seed", "-1"], "--seed"),
        ("out", ["--weights", "nowhere"], "--weights"),
        ("out", ["--config.eval.samples=5"], "takes no --config.eval.samples"),
    ],
)
def test_mistakes_exit_2(folders, capsys, images, flags, message):
    (folders / "lonely").mkdir()
    Image.new("RGB", (8, 8)).save(folders / "lonely" / "only.png")
    with pytest.raises(SystemExit) as stop:
        score(folders, *flags, images=images)
    assert stop.value.code == 2
    assert message in capsys.readouterr().err


def test_the_inception_score_is_that_of_the_logits(tmp_path, weights):
    from eeg2img_jax.evaluate import score_folders

    images = [
        crop[::side, ::side]
        for name in ("china.jpg", "flower.jpg")
        for crop in crops(name)
        for side in (1, 2, 3)
    ]
    for index, image in enumerate(images[:20]):
        Image.fromarray(image).save(tmp_path / f"{index:02d}.png")
    scores, inception = score_folders(tmp_path, tmp_path, weights=weights.parent), Inception(weights)
    order = np.random.default_rng(0).permutation(20)
    logits = inception.logits(
        inception.cached_features(np.stack([Inception.resize(images[i]) for i in order]))
    )
    assert scores["inception_score"] == pytest.approx(float(metrics.inception_score(logits)[0]), rel=1e-3)
    assert scores["inception_score"] > 1.1 and "dino_kid" not in scores
