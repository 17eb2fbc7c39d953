import os
import tempfile
from importlib.metadata import version
from pathlib import Path

import pytest
from hypothesis import settings
from simulated import tiny_config, write_pictures, write_recordings

# Tests never touch the user's cache, and never need an accelerator.
os.environ["EEG2IMG_CACHE"] = os.environ.get("EEG2IMG_TEST_CACHE") or tempfile.mkdtemp(prefix="eeg2img-")
os.environ["EEG2IMG_TEST_CACHE"] = os.environ["EEG2IMG_CACHE"]
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["JAX_NUM_CPU_DEVICES"] = "1"
# Tiny networks spend their time compiling.
os.environ["XLA_FLAGS"] = (
    "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true "
    "--xla_cpu_parallel_codegen_split_count=1"
)
if version("jaxlib").startswith("0.10."):  # Its older emitters compile sooner. Later releases lack the flag.
    os.environ["XLA_FLAGS"] += " --xla_cpu_use_fusion_emitters=false"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="module", autouse=True)
def free_compiled_programs():
    """A process that keeps every test's programs runs out of memory maps."""
    import jax

    jax.clear_caches()


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real files in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def tiny_data(tmp_path_factory):
    """A folder with simulated `recordings/` and `pictures/`."""
    folder = tmp_path_factory.mktemp("data")
    write_recordings(folder / "recordings")
    write_pictures(folder / "pictures")
    return folder


@pytest.fixture(scope="session")
def tiny_run(tiny_data, tmp_path_factory):
    """The workdir of a finished run of `tiny_config(tiny_data)`. Copy it before you change it."""
    from eeg2img_jax.pipeline import train_model

    workdir = tmp_path_factory.mktemp("run")
    train_model(tiny_config(tiny_data), workdir)
    return workdir
