"""A program in a pseudo-terminal of its own."""

import os
import select
import subprocess
import time
from contextlib import suppress


class Terminal:
    def __init__(self, argv, **variables):
        self.master, slave = os.openpty()
        env = {**os.environ, "TERM": "xterm", **variables}
        self.process = subprocess.Popen(argv, env=env, preexec_fn=lambda: os.login_tty(slave), pass_fds=[slave])
        os.close(slave)
        self.output = ""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.master)
        self.process.kill()
        self.process.wait()

    def send(self, keys):
        os.write(self.master, os.fsencode(keys))

    def read(self):
        """Raises OSError once the program has ended."""
        if select.select([self.master], [], [], 1)[0]:
            self.output += os.read(self.master, 1 << 16).decode(errors="replace")

    def expect(self, text):
        """What was shown up to and including the text."""
        deadline = time.monotonic() + 60
        while text not in self.output:
            assert time.monotonic() < deadline, f"no {text!r} in {self.output!r}"
            self.read()
        shown, _, self.output = self.output.partition(text)
        return shown + text

    def rest(self):
        deadline = time.monotonic() + 60
        with suppress(OSError):
            while True:
                assert time.monotonic() < deadline, f"it did not end: {self.output!r}"
                self.read()
        return self.output
