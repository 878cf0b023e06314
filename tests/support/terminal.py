"""The real program on a pseudo-terminal, read through a terminal emulator."""
import fcntl
import os
import select
import signal
import struct
import subprocess
import termios
import time

import pyte

UP, DOWN, RIGHT, LEFT, HOME, END = "\x1bOA", "\x1bOB", "\x1bOC", "\x1bOD", "\x1b[1~", "\x1b[4~"
ESCAPE, CLEAR = "\x1b", "\x15"


class Emulator(pyte.Screen):
    """A pyte screen with the scrolling sequences that pyte lacks."""

    def scroll(self, count, step, edge):
        before = self.cursor.y
        self.cursor.y = (self.margins or (0, self.lines - 1))[edge]
        for _ in range(count or 1):
            step()
        self.cursor.y = before

    def scroll_up(self, count=1):
        self.scroll(count, self.index, 1)

    def scroll_down(self, count=1):
        self.scroll(count, self.reverse_index, 0)


class Stream(pyte.ByteStream):
    csi = {**pyte.ByteStream.csi, "S": "scroll_up", "T": "scroll_down"}
    events = pyte.ByteStream.events | {"scroll_up", "scroll_down"}


class Terminal:
    def __init__(self, *command, width=80, height=24, controlling=True, **environment):
        self.master, self.slave = os.openpty()
        self.screen = Emulator(width, height)
        self.stream = Stream(self.screen)
        self.raw = b""
        self.resize(width, height)
        self.modes = termios.tcgetattr(self.slave)
        self.process = subprocess.Popen(
            ["setsid", *["--ctty"] * controlling, *map(str, command)],
            stdin=self.slave, stdout=self.slave, stderr=self.slave,
            env={**os.environ, "TERM": "screen-256color", **environment})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.hang_up()
        assert b"Sanitizer" not in self.raw and b"runtime error" not in self.raw, self.raw[-4000:]

    def hang_up(self):
        if self.master is not None:
            os.close(self.master)
            os.close(self.slave)
        self.master = None

    def resize(self, width, height):
        self.screen.resize(height, width)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", height, width, 0, 0))

    def pump(self, seconds=0.02):
        """Reads until the program has been briefly quiet."""
        limit = time.monotonic() + seconds + 0.2
        while select.select([self.master], [], [], seconds)[0] and time.monotonic() < limit:
            data = os.read(self.master, 65536)
            self.raw += data
            self.stream.feed(data)
            seconds = 0.005

    def send(self, keys):
        os.write(self.master, keys.encode())
        self.pump(0.1 if keys.endswith(ESCAPE) else 0.02)
        return self

    @property
    def lines(self):
        return ["".join(self.screen.buffer[y][x].data for x in range(self.screen.columns)).rstrip()
                for y in range(self.screen.lines)]

    @property
    def text(self):
        return "\n".join(self.lines)

    def wait(self, wanted, timeout=20):
        """Waits until some text appears, or a function returns a true value. Returns that value."""
        limit = time.monotonic() + timeout
        while not (found := wanted() if callable(wanted) else wanted in self.text):
            assert time.monotonic() < limit, f"never saw {wanted!r} in:\n{self.text}"
            self.pump()
        return found

    def line_with(self, text):
        return next((line for line in self.lines if text in line), "")

    def selected(self):
        return next((line for y, line in enumerate(self.lines)
                     if self.screen.buffer[y][1].reverse), "")

    def restored(self):
        return (termios.tcgetattr(self.slave) == self.modes
                and self.raw.rfind(b"\x1b[?1049l") > self.raw.rfind(b"\x1b[?1049h"))

    def finish(self):
        self.wait(lambda: self.process.poll() is not None)
        self.pump()
        return self.process.returncode
