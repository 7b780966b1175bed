"""The C library: each of its hooks, under each C library and under the sanitizers, and how it is built."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.deep.support import checkpoints, complaints, python_argv
from tests.support import bash, fingerprint, shellguard
from tests.touches.support import BUILD, CHECKOUT

CALLS = Path(__file__).with_name("calls.c")
COMPILERS = {
    "plain": ["cc"],
    "fortified, with 64 in the names": ["cc", "-O2", "-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64"],
    "musl": ["musl-gcc"],
}
# Goes on with the given libraries in the place of the one that shellguard chose.
SWAP = """
try: os.rmdir(os.environ['SHELLGUARD_HOME'] + '/format/pause')
except OSError: os.chdir('numbered')
os.execve(sys.argv[2], sys.argv[2:], {**os.environ, 'LD_PRELOAD': sys.argv[1]})
"""


@pytest.fixture
def numbered(home, project):
    (folder := home / "numbered").mkdir()
    for number in range(60):
        (folder / str(number)).write_text(f"file {number}\n")
    return folder


def compiled(compiler, tmp_path):
    if not shutil.which(compiler[0]):
        pytest.skip(f"needs {compiler[0]}")
    subprocess.run([*compiler, CALLS, "-o", tmp_path / "calls", "-pthread"], check=True)
    return tmp_path / "calls"


def assert_undone(home, *argv):
    before = fingerprint(home)
    assert not complaints(shellguard("run", "--", *argv).stderr)
    assert len(before.keys() - fingerprint(home).keys()) > 20
    assert checkpoints()[0].coverage == "traced"
    shellguard("undo")
    assert fingerprint(home) == before


@pytest.mark.parametrize("compiler", COMPILERS.values(), ids=COMPILERS)
def test_every_hook_is_heard(home, numbered, tmp_path, compiler):
    assert_undone(home, "env", "-C", numbered, compiled(compiler, tmp_path))


def test_every_hook_under_the_sanitizers_and_without_a_warning(home, numbered, tmp_path, monkeypatch):
    program, library = compiled(["cc"], tmp_path), tmp_path / "sanitized.so"
    flags = "-Werror", "-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"
    assert BUILD["compile_with"](["cc"], library, *flags) is None
    runtime = bash("cc -print-file-name=libasan.so").strip()
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    assert_undone(home, *python_argv(SWAP), f"{runtime}:{library}", program)


def test_the_library_that_zig_builds_works_too(home, numbered, tmp_path):
    pytest.importorskip("ziglang")
    assert BUILD["compile_with"](BUILD["ZIG"], tmp_path / "arm.so", "-Werror", "-target", "aarch64-linux-gnu") is None
    assert BUILD["compile_with"](BUILD["ZIG"], tmp_path / "zig.so", "-Werror") is None
    assert_undone(home, *python_argv(SWAP), tmp_path / "zig.so", compiled(["cc"], tmp_path))


@pytest.mark.parametrize("compiler", ["cc", "musl-gcc"])
def test_it_compiles_without_a_warning(tmp_path, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    assert BUILD["compile_with"]([compiler], tmp_path / "library.so", "-Werror") is None


def test_without_a_compiler_the_build_goes_on_and_doctor_says_so(tmp_path):
    for name in ("shellguard", "shims"):
        shutil.copytree(CHECKOUT / name, tmp_path / "copy" / name)
    (tmp_path / "copy/shims/native/preload.c").touch()
    (tmp_path / "copy/ziglang.py").write_text("raise SystemExit('not installed')")
    env = {**os.environ, "CC": "no-such-compiler", "PYTHONPATH": str(tmp_path / "copy")}
    built = subprocess.run([sys.executable, tmp_path / "copy/shims/native/build.py"], env=env, capture_output=True)
    assert (built.returncode, b"was not built" in built.stderr) == (0, True)
    report = shellguard("doctor", env={**env, "SHELLGUARD_NATIVE": "false"}).stdout
    assert "the native client is missing" in report and report.count("install a C compiler") == 2
