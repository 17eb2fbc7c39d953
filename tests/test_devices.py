"""The same steps on one device, on many, on two hosts and for accelerators."""

import os
import shutil
import socket
import subprocess
import sys
from collections import defaultdict

import jax
import numpy as np
import pytest
from one_step import stages
from simulated import NETWORK, ROOT, flags, start, tiny_changes, tiny_config

from eeg2img_jax.models import sharding
from eeg2img_jax.pipeline import train_model
from eeg2img_jax.runtime import devices, hosts
from eeg2img_jax.runtime.files import read_json
from eeg2img_jax.training.loop import stage_functions, stage_seed


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"127.0.0.1:{server.getsockname()[1]}"


def one_step(data, out, device_count, joins=((),)):
    env = os.environ | {"JAX_NUM_CPU_DEVICES": str(device_count)}
    command = [sys.executable, ROOT / "tests" / "one_step.py", data, out]
    processes = [subprocess.Popen([*command, *host], env=env) for host in joins]
    assert [process.wait(600) for process in processes] == [0] * len(joins)
    groups = defaultdict(list)
    for name, array in np.load(out).items():
        groups[" ".join(name.split()[:3])].append(array.ravel())
    return {name: np.concatenate(arrays) for name, arrays in groups.items()}


@pytest.mark.slow
def test_one_device_four_devices_and_two_hosts_agree(tiny_data, tmp_path):
    alone, address = one_step(tiny_data, tmp_path / "1.npz", 1), free_address()
    assert {"default gan gradient", "paper gan statistics", "paper encoder statistics"} < set(alone)
    np.testing.assert_array_equal(alone["any evaluation rows"], 2 * np.arange(1, 24))
    for other in (
        one_step(tiny_data, tmp_path / "4.npz", 4),
        one_step(tiny_data, tmp_path / "2x2.npz", 2, [(address, "0"), (address, "1")]),
    ):
        errors = {
            name: np.abs(other[name] - value).max() / np.abs(value).max() for name, value in alone.items()
        }
        print(max(errors.items(), key=lambda item: item[1]))
        assert max(errors.values()) < 5e-5, errors


@pytest.mark.slow
@pytest.mark.parametrize("stage", ["encoder", "gan"])
def test_two_hosts_resume_from_whichever_holds_the_workdir(stage, tiny_data, tmp_path):
    changes = NETWORK | ({"data.images": ""} if stage == "encoder" else {})
    alone = train_model(tiny_config(tiny_data, changes), tmp_path / "1")
    shutil.rmtree(tmp_path / "1" / "checkpoints" / stage / "20")
    (tmp_path / "1" / "scores.json").unlink()
    words = ["--coordinator", free_address(), "--processes", 2, *flags(tiny_changes(tiny_data, changes))]
    processes = [start("--workdir", tmp_path / str(index), "--process-id", index, *words) for index in (0, 1)]
    first, second = (process.communicate(timeout=600)[0] for process in processes)
    assert [process.returncode for process in processes] == [0, 0], first + second
    assert "2 × cpu" in second and f"Resuming the {stage} stage at step 10" in second and "Split" not in first
    assert not (tmp_path / "0").exists()
    together = read_json(tmp_path / "1" / "scores.json")
    assert together["windows"] == alone["windows"]
    assert together["encoder"]["accuracy"] == pytest.approx(alone["encoder"]["accuracy"], abs=0.1)


def test_sigterm_ends_a_process_that_has_joined_others():
    code = (
        "import signal, sys, time; from eeg2img_jax.runtime import hosts, startup; import jax;"
        "hosts.join_hosts(sys.argv[1], 1, 0); startup.setup();"
        "print(jax.config.jax_enable_compilation_cache, flush=True);"
        "signal.raise_signal(signal.SIGTERM); time.sleep(5)"
    )
    result = subprocess.run([sys.executable, "-c", code, free_address()], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (-15, "False\n")


def test_a_coordinator_named_by_host_listens_where_others_reach_it(monkeypatch):
    known = {"debian": "127.0.1.1", "node": "10.0.0.5", "localhost": "127.0.0.1", "127.0.0.1": "127.0.0.1"}
    monkeypatch.setattr(socket, "gethostbyname", known.get)
    assert [hosts.bind_address(f"{name}:7") for name in known] == [
        "[::]:7",
        "node:7",
        "localhost:7",
        "127.0.0.1:7",
    ]


@pytest.mark.parametrize(("shown", "taken"), [("3", [0]), ("0,1", None), ("", None)])
def test_a_task_that_sees_one_gpu_takes_that(shown, taken, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", shown)
    assert hosts.visible_devices() == taken


@pytest.mark.parametrize(
    ("cores", "batch", "count"),
    [(1, 32, 1), (3, 32, 2), (6, 0, 4), (12, 32, 8), (64, 32, 8), (64, 100, 4), (16, 64, 16)],
)
def test_cores_become_devices_without_changing_the_batch(cores, batch, count):
    assert devices.devices_for(cores, batch) == count


def test_cpu_devices_share_one_copy_of_the_data():
    code = (
        "import numpy as np; from eeg2img_jax.runtime import devices;"
        "x = devices.replicate(np.ones(10**6, np.float32)[1:], read_only=True);"
        "print(len({shard.data.unsafe_buffer_pointer() for shard in x.addressable_shards}), len(x))"
    )
    env = os.environ | {"JAX_NUM_CPU_DEVICES": "4"}
    assert subprocess.check_output([sys.executable, "-c", code], env=env, text=True) == "1 4\n"


def test_the_papers_batch_is_rounded_up_on_eight_devices():
    code = (
        "from eeg2img_jax.config import load_config;"
        "from eeg2img_jax.pipeline.notices import announce_devices;"
        "from eeg2img_jax.decoders.gan.stage import gan_recipe; paper = load_config('paper');"
        "announce_devices(paper); print(gan_recipe(paper, 10).batch_size)"
    )
    env = os.environ | {"JAX_NUM_CPU_DEVICES": "8"}
    result = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True, check=True)
    assert "gan.batch_size 100 is rounded up to 104" in result.stderr
    assert result.stdout == "104\n"


@pytest.mark.parametrize(
    ("preset", "changes"),
    [("default", {}), ("default", {"gan.noise_dim": 0}), ("paper", {}), ("thoughtviz", {}), ("acgan", {})],
)
def test_steps_lower_for_accelerators_in_bfloat16(preset, changes, tiny_data, monkeypatch):
    built = stages(tiny_data, preset, changes | {"dtype": "bfloat16"})
    monkeypatch.setattr(sharding, "on_cpu", lambda: False)
    for stage in built:
        start_carry, advance = stage_functions(stage)
        carry = jax.eval_shape(start_carry, stage_seed(0, stage.name))
        exported = jax.export.export(jax.jit(advance), platforms=["cuda", "tpu"])(carry, stage.source.data)
        assert "bf16" in exported.mlir_module()
        assert {str(value.dtype) for value in exported.out_avals} <= {"float32", "int32", "uint32"}
        assert [v.dtype for v in exported.out_avals] == [leaf.dtype for leaf in jax.tree.leaves(carry)]
