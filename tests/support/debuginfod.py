"""Stripped programs, and a debuginfod server on loopback that behaves as a test wants."""
import contextlib
import http.server
import os
import pathlib
import re
import shutil
import threading
import types

import pytest

from support.common import built_with, need, run
from support.sample_programs import SAMPLES

needs_debuginfod = pytest.mark.skipif(not (built_with("DEBUGINFOD") and built_with("LIBDW")),
                                      reason="built without libdebuginfod or libdw")


def build_id_of(path):
    return re.search(r"Build ID: (\w+)", run(["readelf", "-n", path]).stdout)[1]


def build_stripped(folder, name, *flags):
    """The debug file is where no debug link or build id leads. There is no PLT, whose first entry
    has no name in any file."""
    need("gcc", "objcopy", "readelf")
    path, debug = folder / name, folder / "served" / f"{name}.debug"
    debug.parent.mkdir(exist_ok=True)
    run(["gcc", "-O2", "-g", "-fno-plt", "-Wl,--build-id", *flags, "-o", path,
         SAMPLES / "fetched.c"])
    run(["objcopy", "--only-keep-debug", path, debug])
    run(["objcopy", "--strip-all", path])
    return types.SimpleNamespace(path=path, debug=debug, id=build_id_of(path))


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        build_id = self.path.split("/")[2]
        self.server.asked.append(build_id)
        answer = self.server.answers.get(build_id)
        with contextlib.suppress(ConnectionError):
            if callable(answer):
                answer(self)
            elif answer:
                self.begin(len(answer))
                self.wfile.write(answer)
            else:
                self.send_error(404)

    def begin(self, size=None):
        self.send_response(200)
        if size:
            self.send_header("Content-Length", size)
        self.end_headers()

    def log_message(self, *_):
        pass


class Server(http.server.ThreadingHTTPServer):
    """`answers` has bytes for a build id, or a function that takes the Handler."""

    def __init__(self, cache):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.cache = f"http://127.0.0.1:{self.server_port}", cache
        self.answers, self.asked, self.connections = {}, [], 0
        self.released = threading.Event()

    def verify_request(self, *_):
        self.connections += 1
        return True

    def stalling(self, content):
        """An answer that stops halfway, until `released` is set."""
        def answer(handler):
            handler.begin(len(content))
            handler.wfile.write(content[:len(content) // 2])
            self.released.wait()
            handler.wfile.write(content[len(content) // 2:])
        return answer

    def cached(self):
        """The cache's files with content, partial ones included."""
        with contextlib.suppress(FileNotFoundError):
            return [path for path in self.cache.glob("*/debuginfo*") if path.stat().st_size]
        return self.cached()


def use_only(monkeypatch, url, home):
    """Returns the cache. No other server, proxy or cache is left in the environment."""
    for name in list(os.environ):
        if name.startswith("DEBUGINFOD_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("DEBUGINFOD_URLS", url)
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(home / "cache"))
    return home / "cache"


@pytest.fixture(name="server")
def server_fixture(monkeypatch, home):
    with Server(home / "cache") as server:
        use_only(monkeypatch, server.url, home)
        thread = threading.Thread(target=server.serve_forever, args=[0.02])
        thread.start()
        yield server
        server.released.set()
        server.shutdown()
        thread.join()


@pytest.fixture(name="built", scope="session")
def built_fixture(tmp_path_factory):
    return build_stripped(tmp_path_factory.mktemp("fetched"), "stripped")


@pytest.fixture(name="program")
def program_fixture(built, home):
    """One that the ordinary user may run too."""
    return types.SimpleNamespace(path=pathlib.Path(shutil.copy(built.path, home)), id=built.id,
                                 content=built.debug.read_bytes())


def fetchers():
    """The status of each process that fetches, in this PID namespace."""
    found = []
    for path in pathlib.Path("/proc").glob("[0-9]*/status"):
        with contextlib.suppress(OSError):
            status = dict(re.findall(r"^(\w+):\s*(.*)", path.read_text(), re.M))
            if status["Name"] == "pmtop-fetch" and status["State"][0] != "Z":
                found.append(status)
    return found
