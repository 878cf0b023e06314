"""The real program on a pseudo-terminal, read through a terminal emulator."""
import contextlib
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
F3, F4, F5, F6, F9 = "\x1bOR", "\x1bOS", "\x1b[15~", "\x1b[17~", "\x1b[20~"


class Emulator(pyte.Screen):
    """A pyte screen with the sequences that pyte lacks. Dim text has its `italics` set."""

    def select_graphic_rendition(self, *codes, **_):
        if codes[:1] not in ((38,), (48,)):
            codes = [3 if code == 2 else code for code in codes]
        super().select_graphic_rendition(*codes)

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
        # A key that is read together with an Esc before it is that key with Alt.
        if keys.endswith(ESCAPE):
            self.wait(lambda: not any(fcntl.ioctl(self.slave, termios.FIONREAD, bytes(4))))
            end = time.monotonic() + 0.1
            self.wait(lambda: time.monotonic() > end)
        self.pump()
        return self

    def mouse(self, button, x, y):
        """Button 0 is a press, 3 a release, and 64 and 65 the wheel."""
        os.write(self.master, b"\x1b[M" + bytes([32 + button, 33 + x, 33 + y]))
        return self.send("")

    def click(self, x, y):
        return self.mouse(0, x, y).mouse(3, x, y)

    def find(self, text):
        """The column and the line at which some text starts."""
        y = self.lines.index(self.line_with(text))
        return self.lines[y].index(text), y

    def style_of(self, text, line=""):
        """The first character of some text, on the first line that has `line` too."""
        y = next(y for y, shown in enumerate(self.lines) if text in shown and line in shown)
        return self.screen.buffer[y][self.lines[y].index(text)]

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
        self.finish_paint()
        return found

    def finish_paint(self):
        """A screen comes in pieces, and the program can lose its CPU between two of them."""
        for _ in range(20):
            if self.master is None or not (self.is_running()
                                           or select.select([self.master], [], [], 0)[0]):
                return
            self.pump(0.005)

    def is_running(self):
        with contextlib.suppress(OSError), open(f"/proc/{self.process.pid}/stat") as file:
            return file.read().rpartition(") ")[2][0] == "R"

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
