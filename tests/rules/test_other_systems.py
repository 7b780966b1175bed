"""Programs that read their arguments differently on macOS and BSD, and archives that are not what they seem."""

import gzip
import os
import subprocess
import tarfile
import tracemalloc

import pytest

from tests.rules.reality import named, paths, plan_of, run_and_check


@pytest.fixture
def macos(monkeypatch):
    monkeypatch.setattr("shellguard.analysis.options.BSD", True)


@pytest.mark.parametrize(
    ("line", "targets"),
    [
        ("sed -i '' s/a/b/ a.txt", "a.txt"),
        ("sed -l -i '' s/a/b/ a.txt", "a.txt"),
        ("sed -nI.bak p a.txt", "a.txt a.txt.bak"),
        ("sed -i -e s/a/b/ a.txt", "a.txt a.txt-e"),
        ("sed -i s/a/b/ a.txt", "a.txt"),
        ("sed --in-place -z s/a/b/ a.txt", "a.txt"),
        ("gsed -i -e s/a/b/ a.txt", "a.txt"),
        ("tar -cH -f b.txt src", "b.txt"),
        ("tar --sort=name -cf b.txt src", "b.txt"),
        ("tar xf old.tar a.txt -C src", "a.txt src/a.txt"),
        ("cp -R new/ src", "src/new src/app.py src/extra src/pkg/mod.py"),
        ("cp -R new docs/ src/", "src/new src/docs src/guide.md"),
        ("cp -R new/ copy", "copy"),
        ("gcp -R new/ src", "src/new"),
        ("gtimeout 5 cp -R docs/ src", "src/docs src/guide.md"),
        ("cp -S a.txt b.txt", "b.txt b.txt~"),
        ("install -b -S a.txt b.txt", "b.txt b.txt~ b.txt.old"),
        ("find docs -type f -size -1M -delete", "docs/guide.md"),
        ("find docs -type f -size +1k -delete", ""),
        ("arch -x86_64 rm -r src", "src"),
        ("gsort -o b.txt a.txt | gtee out", "b.txt out"),
    ],
)
def test_on_macos_either_program_may_run(project, macos, line, targets):
    plan = plan_of(line)
    assert (named(plan), plan.doubts) == (paths(targets), ())


@pytest.mark.parametrize("line", ["ghost uninstall", "gw clean", "gdu"])
def test_not_every_name_with_a_g_is_a_gnu_tool(project, macos, line):
    assert plan_of(line).verdict == "opaque"


def test_bsdtar_finds_a_member_that_starts_with_a_dot(project):
    subprocess.run(["tar", "cf", "dotted.tar", "./src"], check=True)
    (project / "src/app.py").write_text("mine")
    line = "bsdtar xf dotted.tar src"
    assert os.path.abspath("src/app.py") in run_and_check(line, plan_of(line))


@pytest.mark.parametrize("packer", ["", "gz", "bz2", "xz"])
def test_a_packed_archive_is_listed_whatever_its_name(project, packer):
    with tarfile.open("archive", f"w:{packer}") as archive:
        archive.add("a.txt")
    assert named(plan_of("tar xf archive")) == {"a.txt"}


def test_a_huge_header_is_not_read(project):
    header = tarfile.TarInfo("name")
    header.type, header.size = tarfile.GNUTYPE_LONGNAME, 150 << 20
    with gzip.open("big.tgz", "wb", 1) as file:
        file.write(header.tobuf(tarfile.GNU_FORMAT))
        file.writelines(bytes(1 << 20) for _ in range(150))
        file.write(tarfile.TarInfo("a").tobuf() + bytes(1024))
    tracemalloc.start()
    verdict = plan_of("tar xf big.tgz").verdict
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (verdict, peak < 80 << 20) == ("opaque", True)
