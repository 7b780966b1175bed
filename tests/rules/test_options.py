import pytest

from shellguard.analysis.call import Call, Findings, Unknown, UnknownWord
from shellguard.analysis.options import read_options
from tests.rules.reality import plan_of

KNOWN = "-f|--force -r|--recursive --reference= -t|--target= -i|--in-place=? -header"


def read(*args, env=None, **how):
    call = Call(["tool", *args], "/", env or {}, None, Findings(), None)
    return read_options(call, KNOWN, **how), list(call.findings.doubts)


@pytest.mark.parametrize(
    ("args", "flags", "operands"),
    [
        ("-rftdir a", [("-r", ""), ("-f", ""), ("-t", "dir")], ["a"]),
        ("a -t -f b", [("-t", "-f")], ["a", "b"]),
        ("--tar=x --rec --ref y", [("-t", "x"), ("-r", ""), ("--reference", "y")], []),
        ("-i a -fi.bak", [("-i", ""), ("-f", ""), ("-i", ".bak")], ["a"]),
        ("- -header -- -f", [("-header", "")], ["-", "-f"]),
    ],
)
def test_spellings(args, flags, operands):
    options, doubts = read(*args.split())
    assert (options.flags, options.operands, doubts) == (flags, operands, [])


def test_options_may_end_at_the_first_operand():
    assert read("-f", "rm", "-r", "--", permute=False)[0].operands == ["rm", "-r", "--"]


@pytest.mark.parametrize("args", [["-fz"], ["--re"], [Unknown("a$x")], [UnknownWord("$x")], ["-t", Unknown("$x")]])
def test_anything_strange_is_a_doubt_unless_lenient(args):
    assert read(*args)[1]
    assert not read(*args, lenient=True)[1]


@pytest.mark.parametrize("args", [["--", Unknown("$x")], [UnknownWord("src/$x")], ["-t", UnknownWord("$x")]])
def test_unknown_words_that_cannot_be_options(args):
    assert not read(*args)[1]


def test_an_attached_value_stays_unknown():
    assert isinstance(read(UnknownWord("--target=$x"))[0].value("--target"), Unknown)


def test_posix_mode_may_take_a_late_option_for_a_file():
    assert read("a", "-f", env={"POSIXLY_CORRECT": "1"})[1]


@pytest.mark.parametrize(
    "line",
    [
        *(f"git {verb}" for verb in ("log", "grep x", "blame a.txt", "stash show", "remote show", "config -l", "fsck")),
        *(f"git {verb} --dry-run" for verb in ("add", "clean", "rm", "push", "commit")),
        *("rg x", "tree", "file a.txt", "yq . a.txt", "xz -t a.xz", "patch --dry-run", "unzip -l old.zip", "tar -t"),
        *("docker ps -a", "docker compose logs -f", "kubectl get pods -A", "gh pr list -L 5", "gh api user"),
        *("psql -At -c 'select 1'", "psql -l", "pg_dump -s shop", "redis-cli --raw", "systemctl status", "pip list"),
    ],
)
def test_an_unknown_option_ends_the_proof_that_nothing_changes(project, line):
    assert plan_of(line).verdict == "read-only"
    assert plan_of(f"{line} --frobnicate").verdict != "read-only"
