"""What `import eeg2img_jax` offers."""

import ast
import json
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

import eeg2img_jax as eeg2img


@pytest.fixture(scope="module")
def trained(tiny_run, tiny_data):
    model, params = eeg2img.load_model(tiny_run / "model")
    return model, params, eeg2img.read_windows(model, tiny_data / "recordings").x[::40]


def test_importing_loads_no_library():
    code = "import sys, eeg2img_jax; print({'jax', 'numpy', 'matplotlib', 'mne'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_every_name_resolves_and_is_seen_by_type_checkers_and_the_docs():
    source = Path(eeg2img.__file__).with_suffix(".pyi")
    imports = [node for node in ast.walk(ast.parse(source.read_text())) if isinstance(node, ast.alias)]
    assert {node.name for node in imports if node.asname == node.name} == set(dir(eeg2img))
    docs = (Path(__file__).parents[1] / "docs" / "api.md").read_text(encoding="utf-8")
    for name in dir(eeg2img):
        assert getattr(eeg2img, name) is not None
        assert f"`{name}" in docs
    # A module of the same name would take the function's place once it is imported.
    assert {path.stem for path in source.parent.iterdir()} & set(dir(eeg2img)) == {"losses", "metrics"}
    assert not hasattr(eeg2img, "generat")


def test_functions_work_under_jit_vmap_and_grad(trained):
    model, params, eeg = trained

    def through(params, eeg):
        images = eeg2img.generate(model, params, eeg2img.encode(model, params, eeg))
        return images, eeg2img.classify(model, params, eeg)

    images, probabilities = jax.jit(through)(params, eeg)
    assert images.shape == (len(eeg), 32, 32, 3)
    assert np.abs(images).max() <= 1
    np.testing.assert_allclose(probabilities.sum(-1), 1, atol=1e-5)
    mapped = jax.jit(jax.vmap(through, (None, 0)))(params, eeg)
    np.testing.assert_allclose(mapped[0], images, atol=1e-3)
    np.testing.assert_allclose(mapped[1], probabilities, atol=1e-4)

    by_params, by_eeg = jax.jit(jax.grad(lambda *both: through(*both)[0].mean(), (0, 1)))(params, eeg)
    for gradient in (by_eeg, by_params["encoder"]["params"], by_params["generator"]["params"]):
        values = np.concatenate([leaf.ravel() for leaf in jax.tree.leaves(gradient)])
        assert np.isfinite(values).all()
        assert values.any()


def test_windows_of_another_shape_are_refused(trained):
    model, params, eeg = trained
    with pytest.raises(eeg2img.UserError, match="4 channels × 32 samples"):
        eeg2img.encode(model, params, eeg.swapaxes(1, 2))


def _flip_last_byte(folder):
    content = (folder / "weights.safetensors").read_bytes()
    (folder / "weights.safetensors").write_bytes(content[:-1] + bytes([content[-1] ^ 1]))


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (_flip_last_byte, "checksum"),
        (lambda folder: (folder / "weights.safetensors").write_bytes(b"cut"), "damaged"),
        (lambda folder: (folder / "weights.safetensors").unlink(), "damaged"),
        (lambda folder: (folder / "model.json").write_text("{"), "damaged"),
        (lambda folder: (folder / "model.json").write_text(json.dumps({"format": 99})), "Upgrade"),
        (lambda folder: (folder / "model.json").unlink(), "holds no model.json"),
    ],
)
def test_a_harmed_model_is_refused(tiny_run, tmp_path, harm, message):
    folder = shutil.copytree(tiny_run / "model", tmp_path / "copy")
    harm(folder)
    with pytest.raises(eeg2img.UserError, match=message):
        eeg2img.load_model(folder)
