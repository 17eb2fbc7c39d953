import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

# Tests never touch the user's cache, and never need an accelerator.
os.environ["EEG2IMG_CACHE"] = os.environ.get("EEG2IMG_TEST_CACHE") or tempfile.mkdtemp(prefix="eeg2img-")
os.environ["EEG2IMG_TEST_CACHE"] = os.environ["EEG2IMG_CACHE"]
os.environ["JAX_PLATFORMS"] = "cpu"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real files in ../shared/data")
    return folder
