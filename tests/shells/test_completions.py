import shutil
import subprocess

import pytest

from completions.generate import generated
from completions.surface import read_surface
from shellguard.runner.shell_scripts import word
from tests.support import guarded, shellguard

# Each prints what is offered for each of its arguments.
ASK = {
    "bash": """eval "$(shellguard completions bash)"
        for line; do
            read -ra COMP_WORDS <<< "$line."
            COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); COMP_WORDS[COMP_CWORD]=${line##* }
            _shellguard; echo "${COMPREPLY[*]}"
        done""",
    "fish": r"""shellguard completions fish | source
        for line in $argv; echo (complete -C $line | string split -f1 \t); end""",
}


def test_the_completions_and_the_reference_match_the_command_line():
    stale = [path.name for path, text in generated().items() if path.read_text() != text]
    assert not stale, "run: python -m completions.generate"


@pytest.mark.parametrize("shell", ASK)
def test_every_command_and_option_is_offered(shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    expected = {}
    for command in read_surface().walk():
        typed = " ".join(["shellguard", *command.path, ""])
        expected[typed + "-"] = {"-h", "--help", *(flag for option in command.options for flag in option.flags)}
        if command.children:
            expected[typed] = {child.path[-1] for child in command.children}
    arguments = [shell, "-c", ASK[shell], *["bash"] * (shell == "bash"), *expected]
    offered = subprocess.run(arguments, capture_output=True, text=True, check=True).stdout.splitlines()
    assert dict(zip(expected, (set(line.split()) for line in offered), strict=True)) == expected


def test_tab_offers_checkpoints_labels_and_files(start, shell, work):
    guarded("rm a # $(touch injected): \x1b[31m", "--session", "morning")
    guarded("mv b draft")
    terminal = start(shell, after="autoload -U compinit; compinit -uD" if shell == "zsh" else "")
    terminal.send("shellguard undo --all \t" + "\t" * (shell == "bash"))
    listing = terminal.expect(r"(?s)(?=.*mv b draft)(?=.*rm a).*")
    assert "$(touch injected): \\x1b" in listing
    for keys, completed in [
        ("dae\tsto\t", "daemon stop"),
        ("undo 1 dr\t", "undo 1 draft"),
        ("log --sess\tm\t", "log --session morning"),
        ("init z\t", "init zsh"),
    ]:
        terminal.send("\x05\x15")
        # The finished line is printed instead of run.
        shown = terminal.type(f"shellguard {keys}\x01echo done: ")
        assert f"done: shellguard {completed}\n" in shown.replace("=", " ")
    assert not (work / "injected").exists()


def test_asking_for_candidates_makes_no_store(tmp_path):
    assert shellguard("candidates", "checkpoint").stdout == ""
    assert not (tmp_path / "store").exists()


def test_quoted_words_read_the_same_in_every_shell(shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    samples = ["", "it's", "\\", "\\'", "a\\\\b", '$x `y` "z" (w) *', "two\nlines", "é!"]
    script = "printf '%s\\0' " + " ".join(map(word, samples))
    assert subprocess.run([shell, "-c", script], capture_output=True, text=True).stdout.split("\0")[:-1] == samples
