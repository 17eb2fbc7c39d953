"""A simulated headset, a headless browser and a scripted tab. Importing this keeps LSL on this machine."""

import asyncio
import atexit
import base64
import json
import os
import queue
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import aiohttp
import numpy as np

_FOLDER = Path(tempfile.mkdtemp(prefix="eeg2img-lsl-"))
atexit.register(shutil.rmtree, _FOLDER, ignore_errors=True)
# Only this machine is asked for streams, and only this process's and its children's streams answer.
(_FOLDER / "lsl.cfg").write_text(
    "[ports]\nIPv6 = disable\n[multicast]\nResolveScope = machine\nListenAddress = 127.0.0.1\n"
    f"[lab]\nSessionID = {_FOLDER.name}\n[log]\nlevel = -2\n"
)
assert "pylsl" not in sys.modules
os.environ["LSLAPICFG"] = str(_FOLDER / "lsl.cfg")

import pylsl  # noqa: E402

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
MAIN = Path(__file__).parents[1] / "main.py"


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def outlet(name, labels, rate_hz=128, unit="microvolts", kind="EEG"):
    info = pylsl.StreamInfo(name, kind, len(labels), rate_hz, "float32", f"{name}-{time.monotonic()}")
    if any(labels):
        info.set_channel_labels(list(labels))
        info.set_channel_units(unit)
    return pylsl.StreamOutlet(info)


def marker_outlet(name):
    return pylsl.StreamOutlet(pylsl.StreamInfo(name, "Markers", 1, 0, "string", name))


class SimulatedHeadset:
    """Noise on an offset, and a `Counter` of samples. It sends packets of 12, `delay` seconds late."""

    def __init__(self, name="Simulated", channels=("TP9", "AF7", "AF8", "TP10"), rate_hz=128, delay=0.0):
        self.rate_hz, self.sent, self.responses = rate_hz, 0, []
        self.missed = 0  # responses that were asked for after their samples had gone
        self._outlet = outlet(name, [*channels, "Counter"], rate_hz)
        self.began, self._stopped = pylsl.local_clock(), threading.Event()
        self._thread = threading.Thread(target=self._send, args=(len(channels), delay), daemon=True)
        self._thread.start()

    def respond(self, onset, kind):
        """A wave of 12 µV, 100 to 350 ms after `onset`, whose frequency and channels follow `kind`."""
        self.missed += onset + 0.1 < self.began + self.sent / self.rate_hz
        self.responses = [*self.responses[-8:], (onset, kind)]

    def stop(self):
        self._stopped.set()
        self._thread.join()
        self._outlet = None

    def _send(self, channels, delay):
        random = np.random.default_rng(0)
        while True:
            counter = self.sent + np.arange(12)
            stamps = self.began + counter / self.rate_hz
            if self._stopped.wait(max(stamps[-1] + delay - pylsl.local_clock(), 0)):
                return
            x = 800 + random.normal(0, 10, (12, channels))
            for onset, kind in self.responses:
                phase = np.clip((stamps - onset - 0.1) / 0.25, 0, 1)
                wave = 12 * np.sin(np.pi * phase) * np.cos(2 * np.pi * (kind + 1) * phase)
                x += np.outer(wave, np.cos(np.arange(channels) + kind))
            self._outlet.push_chunk(np.column_stack([x, counter]), stamps.tolist())
            self.sent += 12


class Command:
    """`eeg2img` with a page, in a process of its own."""

    def __init__(self, *words):
        self.process = subprocess.Popen(
            [sys.executable, MAIN, *map(str, words), "--no-browser"],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.said = ""
        while not (match := re.search(r"http://127\S+", self.said)):
            line = self.process.stdout.readline()
            assert line, self.said
            self.said += line
        self.url = match[0]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.said += self.process.communicate()[0]


class ScriptedTab:
    """Speaks the page's protocol without a browser."""

    def __init__(self, url):
        self.state, self._outbox = {}, queue.SimpleQueue()
        self.decisions = queue.SimpleQueue()

        async def talk():
            async with aiohttp.ClientSession() as client, client.ws_connect(url + "socket") as socket:

                async def listen():
                    async for frame in socket:
                        message = self.state[frame.json()["kind"]] = frame.json()
                        if message["kind"] == "decision":
                            self.decisions.put((time.perf_counter(), message))

                listening = asyncio.create_task(listen())
                while (message := await asyncio.to_thread(self._outbox.get)) and not socket.closed:
                    await socket.send_json(message)
                listening.cancel()

        self._thread = threading.Thread(target=asyncio.run, args=(talk(),), daemon=True)
        self._thread.start()

    def send(self, kind, **message):
        self._outbox.put({"kind": kind, **message})

    def begin(self):
        until(lambda: self.state.get("study", {}).get("ready"))
        self.send("begin")
        return until(lambda: self.state.pop("block", None))["trials"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._outbox.put(None)
        self._thread.join()


class Browser:
    """Headless Chromium, driven through a pipe. A page's calls of `report(json)` go to `on_report`."""

    def __init__(self, on_report=None):
        self._profile, self._on_report = tempfile.TemporaryDirectory(ignore_cleanup_errors=True), on_report
        flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
        flags += " --disable-component-update --disable-sync --remote-debugging-pipe"
        flags += " --no-sandbox" * (os.geteuid() == 0)
        no_lookups = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        # The pipe is on descriptors 3 and 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", CHROMIUM, *flags.split()]
        self._process = subprocess.Popen(
            [*command, no_lookups, f"--user-data-dir={self._profile.name}", "about:blank"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._answers, self._session = queue.SimpleQueue(), {}
        self.errors, self.requests = [], []
        threading.Thread(target=self._listen, daemon=True).start()
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Runtime", "Page", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Runtime.addBinding", name="report")
        self.resize(1280, 800)

    def call(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        return self._answers.get(timeout=120)["result"]

    def open(self, url):
        self.call("Page.navigate", url=url)

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def value(self, expression):
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True)["result"].get("value")

    def text(self, name):
        return self.value(f"document.getElementById('{name}')?.textContent") or ""

    def begin(self):
        """Presses the button if it can be pressed."""
        return self.value("(b => b?.disabled === false && !b.click())(document.getElementById('begin'))")

    def screenshot(self, path):
        picture = self.call("Page.captureScreenshot", captureBeyondViewport=True)["data"]
        Path(path).write_bytes(base64.b64decode(picture))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait()
        self._profile.cleanup()

    def _listen(self):
        rest = b""
        while data := self._process.stdout.read1():
            *messages, rest = (rest + data).split(b"\0")
            for message in map(json.loads, messages):
                method, params = message.get("method"), message.get("params")
                if "id" in message:
                    self._answers.put(message)
                elif method == "Runtime.bindingCalled":
                    self._on_report(json.loads(params["payload"]))
                elif method in ("Runtime.exceptionThrown", "Log.entryAdded"):
                    self.errors.append(params)
                elif method == "Network.requestWillBeSent":
                    self.requests.append(params["request"]["url"])
