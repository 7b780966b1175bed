"""A real interactive shell in a pseudo-terminal."""

import fcntl
import os
import re
import select
import signal
import struct
import subprocess
import termios
import time
from contextlib import suppress
from pathlib import Path

LOAD = {
    "bash": 'eval "$(shellguard init bash)"',
    "zsh": 'eval "$(shellguard init zsh)"',
    "fish": "shellguard init fish | source",
}
# Each prompt shows a number of its own, so that a redrawn prompt cannot pass for a new one.
_PROMPT = {
    "bash": "prompts=$$000; PS1='<$((++prompts))> ' PS2=",
    "zsh": """prompts=$$000; setopt promptsubst; PS1='<$prompts> ' PS2=
count() { ((++prompts)) }; precmd_functions+=(count)""",
    "fish": """set -g fish_greeting; set -g fish_autosuggestion_enabled 0; set -g prompts {$fish_pid}000
function count_prompts --on-event fish_prompt; set prompts (math $prompts + 1); end
function fish_prompt; echo "<$prompts> "; end""",
}
_ESCAPES = re.compile(r"\x1b(\[[0-9;?>=]*[A-Za-z]|[\]P][^\a\x1b]*(\a|\x1b\\)|\(B|[=>])|[\r\x0f]")


class Terminal:
    def __init__(self, shell, start_up):
        home = Path(os.environ["HOME"])
        rc = {"bash": home / ".bashrc", "zsh": home / ".zshrc"}.get(shell)
        rc = rc or Path(os.environ["XDG_CONFIG_HOME"], "fish/config.fish")
        rc.parent.mkdir(exist_ok=True)
        rc.write_text(f"{_PROMPT[shell]}\n{start_up}\n")
        # Without this folder, fish starts a long job that makes completions from manual pages.
        for base in ("XDG_DATA_HOME", "XDG_CACHE_HOME"):
            Path(os.environ[base], "fish/generated_completions").mkdir(parents=True, exist_ok=True)
        self.shell, self.output, self.number = shell, "", 0
        self.master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 50, 200, 0, 0))
        env = {**os.environ, "TERM": "xterm", "ZDOTDIR": str(home), "LC_ALL": "C.UTF-8", "INPUTRC": os.devnull}
        self.process = subprocess.Popen(
            [shell, *["--no-globalrcs"] * (shell == "zsh"), "-i"],
            env=env,
            preexec_fn=lambda: _take_terminal(slave),
            pass_fds=[slave],
        )
        os.close(slave)
        self.greeting = self.prompt()

    def send(self, keys):
        os.write(self.master, os.fsencode(keys))

    def expect(self, pattern):
        """What was shown up to and including a match."""
        deadline = time.monotonic() + 60
        while not (found := re.search(pattern, shown := _ESCAPES.sub("", self.output))):
            assert time.monotonic() < deadline, f"no {pattern!r} in {shown!r}"
            if select.select([self.master], [], [], 1)[0]:
                piece = os.read(self.master, 1 << 16).decode(errors="replace")
                # fish 4 waits for the terminal to say what it is.
                self.send("\x1b[?1;0c" * piece.count("\x1b[0c"))
                self.output += piece
        self.output = shown[found.end() :]
        return shown[: found.end()]

    def prompt(self):
        shown = self.expect(rf"<(?!{self.number}>)\d+> ")
        self.number = int(shown.rpartition("<")[2][:-2])
        return shown

    def type(self, line):
        """Enter a line, and return what the terminal showed below it."""
        self.send(line + "\r")
        return self.prompt().partition("\n")[2]

    def paste(self, text):
        return self.type(f"\x1b[200~{text}\x1b[201~")

    def value(self, words):
        return re.search(r"\[\[(.*)\]\]", self.type(f"printf '[%s%s]]\\n' '[' {words}"), re.S)[1]

    def exported(self, name):
        return "".join(re.findall(rf"^{name}=(.*)", self.type("printenv"), re.M))

    def close(self):
        self.process.send_signal(signal.SIGHUP)
        os.close(self.master)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(10)
        self.process.kill()
        self.process.wait()


def _take_terminal(slave):
    os.login_tty(slave)
    # A test run in the background of a script inherits these as ignored.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP):
        signal.signal(number, signal.SIG_DFL)
