"""The real program on a pseudo-terminal, read through a terminal emulator."""
import contextlib
import fcntl
import os
import pathlib
import re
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
# As in /proc/PID/syscall. The event loop polls four descriptors, and curses at most two.
POLLED, STDOUT = "0x4", "0x1"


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


def is_readable(fd, seconds=0):
    """Unlike FIONREAD, this waits for the kernel to pass on what the other side has written."""
    return bool(select.select([fd], [], [], seconds)[0])


class Terminal:
    """
    Where pmtop's screen runs right on it, the text is always that of a whole paint, and send()
    returns once the keys have been handled and painted. Only pump(), send() and a wait() that has
    to wait change the text.
    """

    def __init__(self, *command, width=80, height=24, controlling=True, **environment):
        self.master, self.slave = os.openpty()
        self.screen = Emulator(width, height)
        self.stream = Stream(self.screen)
        self.raw = self.unfed = b""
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

    def read(self, seconds):
        data = os.read(self.master, 65536) if is_readable(self.master, seconds) else b""
        self.raw += data
        self.unfed += data
        return data

    def feed(self):
        self.stream.feed(self.unfed)
        self.unfed = b""

    def proc(self, name):
        with contextlib.suppress(OSError):
            return pathlib.Path(f"/proc/{self.process.pid}/{name}").read_text()
        return ""

    def state(self):
        return self.proc("stat").rpartition(") ")[2][:1]

    def shows_screen(self):
        """Not if pmtop is behind a shell or in a guest, where its main thread can't be seen."""
        return (self.raw.rfind(b"\x1b[?2004h") > self.raw.rfind(b"\x1b[?2004l")
                and self.proc("comm").startswith("pmtop") and self.proc("syscall")
                and self.state() not in "TZ")

    def is_resting(self):
        """Whether the main thread has handled all keys and waits for more, or can't write."""
        has_keys = is_readable(self.slave)
        arguments = self.proc("syscall").split()[1:]
        return arguments[:1] == [STDOUT] or (arguments[1:2] == [POLLED] and not has_keys)

    def settle(self):
        """A paint comes in pieces, and the program can lose its CPU between two of them."""
        limit = time.monotonic() + 20
        while self.shows_screen() and time.monotonic() < limit:
            resting = self.is_resting()
            if not self.read(0 if resting else 0.002) and resting:
                break
        self.feed()

    def pump(self, seconds=0.02):
        """Waits that long for output, and reads until the program has been briefly quiet."""
        limit = time.monotonic() + seconds + 0.2
        while self.read(seconds) and not self.shows_screen() and time.monotonic() < limit:
            seconds = 0.005
        if self.unfed:
            self.settle()

    def send(self, keys):
        os.write(self.master, keys.encode())
        if self.shows_screen():
            self.settle()
            return self
        # A key that is read together with an Esc before it is that key with Alt.
        if keys.endswith(ESCAPE):
            self.wait(lambda: not is_readable(self.slave))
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
        if self.master is not None and not self.shows_screen():
            self.read_rest()
        return found

    def read_rest(self):
        """Of output that isn't known to be whole."""
        for _ in range(20):
            if self.state() != "R" and not is_readable(self.master):
                return
            self.pump(0.005)

    def refresh(self):
        """Waits for a frame that was begun after this call. The next may be under way already."""
        self.settle()
        for _ in range(2):
            clock = self.lines[0][:14]
            self.wait(lambda: self.lines[0][:14] != clock)
        return self

    def line_with(self, text):
        return next((line for line in self.lines if text in line), "")

    def samples(self):
        """As in the title of a profile."""
        found = re.search(r"([\d,]+) samples", self.lines[0])
        return int(found[1].replace(",", "")) if found else 0

    def selected(self):
        return next((line for y, line in enumerate(self.lines)
                     if self.screen.buffer[y][1].reverse), "")

    def restored(self):
        return (termios.tcgetattr(self.slave) == self.modes
                and self.raw.rfind(b"\x1b[?1049l") > self.raw.rfind(b"\x1b[?1049h"))

    def finish(self):
        self.wait(lambda: self.process.poll() is not None)
        while self.read(0):
            pass
        self.feed()
        return self.process.returncode
