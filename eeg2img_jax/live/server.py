"""The local page: its files, its pictures, and a socket for each tab. It runs beside the job, in a thread."""

import asyncio
import io
import json
import os
import queue
import sys
import threading
import time
import webbrowser
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from aiohttp import WSMsgType, web
from PIL import Image

from eeg2img_jax.data.readers.images import read_image
from eeg2img_jax.live.viewer import Viewer
from eeg2img_jax.runtime import console
from eeg2img_jax.runtime.errors import RunError, UserError

_FILES = Path(__file__).with_name("page")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    # With these two, browsers give the page their finest clock.
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Embedder-Policy": "require-corp",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_PICTURE_SIDE = 512


class Tab:
    """One open page. Only the newest message of each kind waits for it, so a slow tab costs no memory."""

    def __init__(self, socket: web.WebSocketResponse, waiting: dict[str, str]) -> None:
        self.socket, self.waiting, self.woken = socket, waiting, asyncio.Event()

    def post(self, kind: str, text: str) -> None:
        self.waiting[kind] = text
        self.woken.set()

    async def deliver(self) -> None:
        with suppress(ConnectionError):
            while True:
                while self.waiting:
                    await self.socket.send_str(self.waiting.pop(next(iter(self.waiting))))
                await self.woken.wait()
                self.woken.clear()


class Request(NamedTuple):
    """What a tab said. A tab that closes says `{"kind": "gone"}`."""

    tab: Tab
    message: dict[str, Any]


def _as_png(path: Path) -> bytes:
    file = io.BytesIO()
    Image.fromarray(read_image(path, _PICTURE_SIDE)).save(file, "PNG", compress_level=1)
    return file.getvalue()


class Page(Viewer):
    def __init__(self, port: int, clock: Callable[[], float]) -> None:
        """Tabs set their clocks by `clock`, and give times on it."""
        super().__init__()
        self.pictures: Sequence[Path] = ()
        self._clock, self._loop = clock, asyncio.new_event_loop()
        self._tabs: set[Tab] = set()
        self._state: dict[str, str] = {}
        self._requests: queue.SimpleQueue[Request] = queue.SimpleQueue()
        app = web.Application(middlewares=[self._guard])
        app.router.add_get("/socket", self._socket)
        app.router.add_get(r"/picture/{number:\d{1,9}}", self._picture)
        app.router.add_get(r"/{name:(\w+\.(css|js))?}", self._file)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        self._loop.run_until_complete(self._runner.setup())
        try:
            self._loop.run_until_complete(web.TCPSite(self._runner, "127.0.0.1", port).start())
        except OSError as error:
            self._loop.close()
            cause = os.strerror(error.errno or 0)
            raise UserError(f"--port {port}: {cause}. Choose another, or leave it out.") from None
        self.port = self._runner.addresses[0][1]
        self.url = f"http://127.0.0.1:{self.port}/"
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    @property
    def is_watched(self) -> bool:
        return bool(self._tabs)

    def show(self, kind: str, /, **state: Any) -> None:
        self._loop.call_soon_threadsafe(self._post_to_all, kind, json.dumps({"kind": kind, **state}))

    def tell(self, tab: Tab, kind: str, /, **message: Any) -> None:
        self._loop.call_soon_threadsafe(tab.post, kind, json.dumps({"kind": kind, **message}))

    def requests(self) -> Iterator[Request]:
        while not self._requests.empty():
            yield self._requests.get()

    def close(self) -> None:
        with suppress(TimeoutError):
            asyncio.run_coroutine_threadsafe(self._shut(), self._loop).result(5)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _post_to_all(self, kind: str, text: str) -> None:
        self._state[kind] = text
        for tab in self._tabs:
            tab.post(kind, text)

    async def _shut(self) -> None:
        await asyncio.sleep(0.1)  # for the last messages
        await asyncio.gather(*(tab.socket.close() for tab in self._tabs))
        await self._runner.cleanup()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Callable[..., Awaitable[Any]]) -> Any:
        """Any site can send a browser here, by this address or by a name of its own that resolves to it."""
        host = request.headers.get("Host")
        is_ours = host in (f"127.0.0.1:{self.port}", f"localhost:{self.port}")
        is_ours &= request.headers.get("Origin", f"http://{host}") == f"http://{host}"
        is_ours &= request.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
        if not is_ours:
            raise web.HTTPForbidden(text=f"Open {self.url} from the browser's address bar.")
        return await handler(request)

    async def _file(self, request: web.Request) -> web.Response:
        path = _FILES / (request.match_info["name"] or "index.html")
        if not path.is_file():
            raise web.HTTPNotFound
        kind = _TYPES[path.suffix]
        return web.Response(body=path.read_bytes(), content_type=kind, charset="utf-8", headers=_HEADERS)

    async def _picture(self, request: web.Request) -> web.Response:
        try:
            body = await asyncio.to_thread(_as_png, self.pictures[int(request.match_info["number"])])
        except (IndexError, UserError):
            raise web.HTTPNotFound from None
        return web.Response(body=body, content_type="image/png", headers=_HEADERS)

    async def _socket(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(max_msg_size=4096, compress=False, timeout=1)
        await socket.prepare(request)
        tab = Tab(socket, dict(self._state))
        self._tabs.add(tab)
        delivery = asyncio.create_task(tab.deliver())
        try:
            async for frame in socket:
                message = None
                with suppress(ValueError):
                    message = frame.json() if frame.type == WSMsgType.TEXT else None
                if not isinstance(message, dict):
                    break
                if message.get("kind") == "clock":
                    tab.post("clock", json.dumps(message | {"time": self._clock()}))
                else:
                    self._requests.put(Request(tab, message))
        finally:
            delivery.cancel()
            self._tabs.discard(tab)
            self._requests.put(Request(tab, {"kind": "gone"}))
        return socket


@contextmanager
def open_page(port: int, browser: bool, clock: Callable[[], float] = time.monotonic) -> Iterator[Page]:
    """Serves the page for as long as the job runs. What ends the job stays on it."""
    page = Page(port, clock)
    console.say(f"The page is at {page.url}  Ctrl-C stops.")
    # Without a screen, Python would start a text browser in this terminal.
    browser &= sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())
    if browser:
        threading.Thread(target=webbrowser.open, args=(page.url,), daemon=True).start()
    try:
        yield page
    except (UserError, RunError, OSError) as error:
        page.show("status", text=str(error), alert=True, final=True)
        deadline = time.monotonic() + 3
        while browser and not page.is_watched and time.monotonic() < deadline:
            time.sleep(0.1)
        raise
    finally:
        page.close()
