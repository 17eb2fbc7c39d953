import json

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_sample_image

from eeg2img_jax import metrics
from eeg2img_jax.cli import main
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.vision.pretrained import Inception, resize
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
    x, y = (inception.features(np.stack([*map(resize, crops(name))])) for name in ("china.jpg", "flower.jpg"))
    assert scores["fid"] == pytest.approx(metrics.fid(x, y), rel=1e-4)
    assert scores["kid"] == pytest.approx(float(metrics.kid(x, y)), rel=1e-3)
    assert scores["inception_score"] == pytest.approx(1)  # one image in each split
    assert scores["fid_std"] > 0 < scores["fid_real"]
    expected = {"network": "timm/inception_v3.tv_in1k", "samples": 4, "real_samples": 2, "seed": 0}
    assert scores["fid_method"].items() >= expected.items()


def test_a_folder_is_at_no_distance_from_itself(folders, weights, capsys):
    score(folders, "--samples", "2", images="real")
    lines = capsys.readouterr().out.splitlines()
    name, fid, spread, real = lines[2].split()
    assert (name, float(fid), spread, real) == ("FID", pytest.approx(0, abs=1e-3), "-", "-")
    assert "2 images against 2 real ones" in lines[7]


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
