"""Kills, signals, damage and full disks: each gives a clear message, and loses nothing."""

import errno
import gc
import json
import resource
import shutil
import signal
import time
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import psutil
import pytest
from simulated import file_bytes, flags, start, tiny_changes, tiny_config, write_pictures

from eeg2img_jax.pipeline import notices, results, train_model
from eeg2img_jax.pipeline.workdir import locked
from eeg2img_jax.runtime.errors import RunError, StoppedError, UserError
from eeg2img_jax.runtime.files import read_json
from eeg2img_jax.runtime.outputs import OutputFolder
from eeg2img_jax.training import checkpoint, loop
from eeg2img_jax.training.keeper import Keeper
from eeg2img_jax.training.loop import Observer, Source, Stage, run_stage
from eeg2img_jax.training.trainer import Trainer

RESULTS = ("model/weights.safetensors", "scores.json", "metrics.jsonl", "samples.png")


def walk(steps, breaks_at=0):
    """A stage that compiles at once: a random walk, which any lost or repeated step would change."""

    def step(state, batch, key):
        count = state["count"] + 1
        place = state["place"] + batch[0] * batch[1] * jax.random.normal(key, state["place"].shape)
        return {"count": count, "place": place}, {
            "loss": jnp.where(count == breaks_at, jnp.nan, place.mean())
        }

    def init(key):
        return {"count": jnp.int32(0), "place": jnp.zeros(20_000)}

    return Stage(
        "walk",
        steps,
        init,
        step,
        source=Source(
            (np.arange(9.0), np.float32(2)), lambda data, key: (jax.random.choice(key, data[0]), data[1])
        ),
        metrics=("loss",),
        weights=lambda state: state,
    )


def keep(stage, workdir):
    return Keeper(stage, workdir / "walk", workdir, checkpoint_every=10, log_every=4).run(seed=0)


def assert_unbroken(progress, steps):
    np.testing.assert_array_equal(progress.weights["place"], run_stage(walk(steps), 0).weights["place"])


@pytest.fixture
def used(tiny_run, tmp_path):
    return shutil.copytree(tiny_run, tmp_path / "used")


def test_a_run_killed_in_each_stage_ends_as_an_unbroken_one(tiny_data, tiny_run, tmp_path):
    words = "--workdir", tmp_path, *flags(tiny_changes(tiny_data))
    for stage, number in (
        ("classifier", signal.SIGTERM),
        ("gan", signal.SIGKILL),
    ):
        process = start(*words)
        while not list((tmp_path / "checkpoints" / stage).glob("[12]0*")):
            assert process.poll() is None, process.stdout.read()
            time.sleep(0.002)
        process.send_signal(number)
        output = process.communicate()[0]
        assert process.returncode == (143 if number == signal.SIGTERM else -9), output
    train_model(tiny_config(tiny_data), tmp_path)
    for name in RESULTS:
        assert (tmp_path / name).read_bytes() == (tiny_run / name).read_bytes(), name


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_first(number, tmp_path):
    interrupted = replace(walk(30), evaluate=lambda _: signal.raise_signal(number) or {}, evaluate_every=13)
    with pytest.raises(StoppedError, match="saved the walk stage at step 13") as caught:
        keep(interrupted, tmp_path)
    assert caught.value.exit_code == 128 + number
    assert_unbroken(keep(walk(30), tmp_path), 30)


def test_feeding_from_the_host_gives_the_same_bytes(tmp_path):
    keep(walk(20), tmp_path)
    assert_unbroken(Keeper(walk(30), tmp_path / "walk", tmp_path, 10, 4).run(0, from_host=True), 30)


def test_many_steps_a_call_stop_at_every_log_line_and_checkpoint(tmp_path, monkeypatch):
    single = keep(walk(30), tmp_path)
    monkeypatch.setattr(loop, "many_steps_a_call", lambda: True)
    (tmp_path / "many").mkdir()
    many = keep(walk(30), tmp_path / "many")
    assert checkpoint.saved_steps(tmp_path / "many" / "walk") == [30, 20]
    assert many.history == [pytest.approx(row, abs=1e-5) for row in single.history]
    np.testing.assert_allclose(many.weights["place"], single.weights["place"], atol=1e-3)


def flip_a_byte(folder):
    largest = max(
        (path for path in folder.rglob("*") if path.is_file()), key=lambda path: path.stat().st_size
    )
    data = bytearray(largest.read_bytes())
    data[len(data) // 4] ^= 1
    largest.write_bytes(data)


def empty_all_files(folder):
    for path in folder.rglob("*"):
        if path.is_file():
            path.write_bytes(b"")


@pytest.mark.parametrize(
    "damage", [flip_a_byte, empty_all_files, lambda folder: shutil.rmtree(folder / "arrays")]
)
def test_a_damaged_checkpoint_falls_back(damage, tmp_path, capfd):
    keep(walk(20), tmp_path)
    damage(tmp_path / "walk" / "20")
    assert_unbroken(keep(walk(30), tmp_path), 30)
    message = capfd.readouterr().err
    assert "step 20 is damaged" in message and "Falling back to step 10" in message
    assert "Traceback" not in message
    assert list((tmp_path / "walk").glob("damaged-20*"))
    logged = [json.loads(line)["step"] for line in (tmp_path / "metrics.jsonl").read_text().splitlines()]
    assert logged == [*range(4, 30, 4), 30]


def test_a_nan_names_its_step_and_keeps_the_last_good_checkpoint(tmp_path):
    with pytest.raises(RunError, match=r"walk stage diverged.* step 19\."):
        keep(walk(30, breaks_at=19), tmp_path)
    assert checkpoint.saved_steps(tmp_path / "walk") == [10]
    assert_unbroken(keep(walk(30), tmp_path), 30)


def test_a_failed_write_leaves_earlier_checkpoints_whole(tmp_path):
    keep(walk(20), tmp_path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, limits[1]))
    try:
        with pytest.raises(RunError, match=r"Could not write checkpoint .*30.*Free some space"):
            keep(walk(30), tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert checkpoint.saved_steps(tmp_path / "walk") == [20, 10]
    assert_unbroken(keep(walk(30), tmp_path), 30)


def test_a_full_disk_leaves_earlier_results_whole(tiny_data, tiny_run, used, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(results, "write_run_report", full)
    with pytest.raises(OSError, match="No space"):
        train_model(tiny_config(tiny_data, {"eval.samples": 21}), used)
    for name in (*RESULTS, "config.json", "model/model.json", "report.html"):
        assert (used / name).read_bytes() == (tiny_run / name).read_bytes(), name


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"gan.width": 8}, "gan.width was 4 and is now 8"),
        ({"gan.steps": 10}, "gan.steps was 20 and is now 10"),
        ({"seed": 1}, "seed was 0 and is now 1"),
    ],
)
def test_a_changed_key_stops_the_run(changes, message, tiny_data, used):
    before = file_bytes(used)
    with pytest.raises(UserError, match=message):
        train_model(tiny_config(tiny_data, changes), used)
    assert file_bytes(used) == before


def test_changed_data_stops_the_run(tiny_data, used, tmp_path):
    write_pictures(tmp_path / "more", count=16)
    before = file_bytes(used)
    with pytest.raises(UserError, match=r"the content of data\.images has changed"):
        train_model(tiny_config(tiny_data, {"data.images": tmp_path / "more"}), used)
    assert file_bytes(used) == before


def test_more_steps_train_on_and_eval_keys_score_again(tiny_data, used, capfd):
    scores = train_model(tiny_config(tiny_data, {"gan.steps": 30, "eval.samples": 21}), used)
    assert "Resuming the gan stage at step 20" in capfd.readouterr().err
    assert scores["generator"]["steps"] == read_json(used / "config.json")["gan"]["steps"] == 30
    assert scores["images"]["judge_method"]["samples"] == 21


def test_programs_do_not_pile_up_over_stages(monkeypatch):
    monkeypatch.setattr("eeg2img_jax.runtime.compile_cache._MOST_MAPS", 100)
    loaded = []
    for _ in range(3):
        run_stage(walk(1), 0)
        gc.collect()
        loaded.append(len(jax.devices()[0].client.live_executables()))
    assert loaded[2] <= loaded[1] <= loaded[0]


@pytest.mark.slow
def test_a_run_resumes_on_another_number_of_devices(tiny_data, used):
    changes = tiny_changes(tiny_data, {"gan.steps": 25})
    process = start("--workdir", used, *flags(changes), env={"JAX_NUM_CPU_DEVICES": "2"})
    output = process.communicate()[0]
    assert process.returncode == 0 and "Resuming the gan stage at step 20" in output, output
    assert "absl" not in output
    assert [len(entry["devices"]) for entry in read_json(used / "run.json")["starts"]] == [1, 2]


def test_a_second_run_is_refused(tiny_data, used):
    before = file_bytes(used)
    with locked(OutputFolder(used, "train")), pytest.raises(UserError, match="Another run is using"):
        train_model(tiny_config(tiny_data), used)
    assert file_bytes(used) == before


def test_running_out_of_memory_names_the_keys(tiny_data, tmp_path):
    config = tiny_config(tiny_data)

    def step(state, data, key):
        line = jax.random.normal(key, (2**22,))
        return state, {"loss": jnp.sort(line[:, None] * line)[5, 5]}  # 64 TiB

    huge = replace(walk(1), name="gan", step=step, memory_keys="gan.batch_size")
    with pytest.raises(RunError, match=r"out of device memory\. Lower gan\.batch_size"):
        Trainer(config, tmp_path).run(huge)


def test_an_unused_gpu_is_named(tiny_data, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(notices, "_NVIDIA_DEVICE", tmp_path)
    notices.announce_devices(tiny_config(tiny_data))
    assert 'pip install "jax[cuda12]"' in capfd.readouterr().err


@pytest.mark.slow
def test_host_memory_is_flat_and_the_step_compiles_once(tiny_data, caplog):
    from one_step import stages

    class Watcher(Observer):
        def log(self, row):
            resident[row["step"]] = psutil.Process().memory_info().rss

    resident, gan = (
        {},
        stages(
            tiny_data,
            "default",
            {"gan.steps": 5000, "gan.batch_size": 2, "gan.width": 1, "gan.validate_every": 500},
        )[-1],
    )
    with jax.log_compiles():
        run_stage(gan, 0, Watcher())
    compiled = [
        record.getMessage() for record in caplog.records if record.getMessage().startswith("Compiling")
    ]
    assert len(compiled) == len(set(compiled)) > 0
    assert sum("pmap" in message or "_fun" in message for message in compiled) <= 3  # step, draw, classify
    print(f"grew by {(resident[5000] - resident[1000]) / 1e6:.1f} MB")
    assert resident[5000] - resident[1000] < 30e6
