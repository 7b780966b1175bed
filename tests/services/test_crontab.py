"""Debian's crontab, in a sandbox over a spool of the test's own."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from shellguard.analysis import analyze
from tests.support import bash, shellguard

pytestmark = pytest.mark.usefixtures("saving_effects")
CRONTAB = Path(sys.prefix, "cron/usr/bin/crontab")


@pytest.fixture(autouse=True)
def _spool(home, tmp_path, monkeypatch):
    if not CRONTAB.exists() or not shutil.which("bwrap"):
        pytest.skip("needs Debian's cron unpacked in the virtualenv, and bwrap")
    for folder in ("spool/cron/crontabs", "bin"):
        (tmp_path / folder).mkdir(parents=True)
    sandbox = f"bwrap --ro-bind / / --dev /dev --unshare-user --uid 0 --gid 0 --bind {tmp_path}/spool /var/spool"
    (tmp_path / "bin/crontab").write_text(f'#!/bin/sh\nexec {sandbox} {CRONTAB} "$@"\n')
    (tmp_path / "bin/crontab").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")


def install(jobs):
    """Each letter is a job."""
    return "printf '%s\\n' " + " ".join(f"'0 3 * * * {job}'" for job in jobs) + " | crontab -" if jobs else "crontab -r"


def jobs():
    return "".join(line[-1] for line in bash("crontab -l", check=False).splitlines())


@pytest.mark.parametrize(
    ("before", "after", "later", "undone", "status"),
    [
        ("ab", "", None, "ab", 0),
        ("", "a", None, "", 0),
        ("ab", "", "c", "abc", 0),
        ("ab", "", "bc", "abc", 0),
        ("a", "p", "pc", "ac", 0),
        ("a", "ap", "apc", "ac", 0),
        ("abc", "ac", "dac", "dabc", 0),
        ("a", "p", "q", "q", 3),
    ],
)
def test_it_is_merged_by_line(guard, before, after, later, undone, status):
    bash(install(before), check=False)
    guard.run(install(after))
    bash(install(later) if later else ":")
    assert (guard.undo(effects=True).exit_status, jobs()) == (status, undone)


def test_an_installer_is_caught_by_the_shim(project, monkeypatch):
    # An installed crontab is setgid, so the library never sees it write.
    monkeypatch.setenv("SHELLGUARD_PRELOAD", "false")
    bash(install("ab"))
    assert not shellguard("run", "--", sys.executable, "-c", "import os; os.system('crontab -r')").stderr
    assert "--effects" in shellguard("undo", status=1).stderr and not jobs()
    assert "your crontab" in shellguard("undo", "--effects").stdout
    assert jobs() == "ab"


@pytest.mark.parametrize("line", ["sudo crontab -r", "ssh web crontab -r", "crontab -u $(cat who) -r"])
def test_a_table_that_may_be_another_is_not_taken_for_ours(line, home):
    assert not any(effect.ref for effect in analyze(line, str(home), os.environ).effects)
