import subprocess

from shellguard.system.processes import identify
from tests import support


def test_stopping_the_resident_ends_it(tmp_path):
    pid = support.start_resident()
    support.stop_resident(tmp_path / "store")
    assert not identify(pid)


def test_a_sandboxed_residents_pid_does_not_get_another_process_killed(tmp_path, monkeypatch):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander, monkeypatch.context() as patch:
        patch.setattr(support, "resident_pid", lambda store: bystander.pid)
        support.stop_resident(tmp_path / "store")
    assert bystander.returncode == 0
