"""Opaque lines still name what they will probably change outside the workspace."""

import os

import pytest

from shellguard.analysis.guesses import allowance
from shellguard.analysis.rules import find
from tests.rules.reality import named, paths, plan_of, run_and_check

THESIS = "../outside/thesis.txt"
GUESSED = r"""
find ~/outside -name '*.txt' -print0 | xargs -0 rm
find ~/outside -type f | grep -v nothing | sort | head -1 | xargs -I{} chmod 600 {}
find ~/outside -type f | xargs grep -l thesis | xargs sed -i s/t/T/
find ~/outside -type f | while read -r f; do echo x > "$f"; done
while IFS= read -r -d '' f; do : > "$f"; done < <(find ~/outside -type f -print0)
while IFS=, read -r _ f; do : > "$f"; done <<< "x,$HOME/outside/thesis.txt"
mapfile -t files < names; rm "${files[@]}"
rm $(< names)
rm `cat < names`
cat names | tr '\n' '\0' | xargs -0 rm
for f in $(ls ~/outside/*.txt); do : > $f; done
ls -t ~/outside | tail -n +1 | while read f; do rm ~/outside/"$f"; done
perl -pi -e s/t/T/ $(grep -rl 'the.is' ~/outside)
: > "$(realpath shortcut/thesis.txt)"
: > "$(echo ~/outside/thesis.md | sed 's/\.md$/.txt/')"
ls ~/outside/thesis.txt; : > $_
"$(command -v rm)" ~/outside/thesis.txt
awk -v out=../outside/thesis.txt '{ print > out }' a.txt
history -s x; history -w ~/outside/thesis.txt
"""


@pytest.fixture(autouse=True)
def names(project):
    (project / "names").write_text(f"{THESIS}\n")


@pytest.mark.parametrize("line", GUESSED.strip().splitlines())
def test_a_guess_names_what_bash_changes_and_stays_opaque(line):
    plan = plan_of(line)
    assert (plan.verdict, named(plan)) == ("opaque", {THESIS})
    assert run_and_check(line, plan)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (f"openssl rand -out {THESIS} 8", THESIS),
        (f"pandoc a.txt --output={THESIS}", THESIS),
        (f"npx prettier --write {THESIS}", THESIS),
        (f"ffmpeg -y -i a.txt {THESIS}", THESIS),
        (f"cmake -E copy a.txt {THESIS}", THESIS),
        (f"rename 's/\\.txt$/.md/' {THESIS}", f"{THESIS} ../outside/thesis.md"),
        (f"rename thesis paper {THESIS}", f"{THESIS} ../outside/paper.txt"),
        ("find ../outside -type f | rename s/thesis/paper/", f"{THESIS} ../outside/paper.txt"),
        (f"rename -n s/txt/md/ {THESIS}", ""),
        ("zcat old.tgz | tar x -C ~", "../a.txt ../docs"),
        (f"viewer {THESIS}", ""),
        ("tool -o /dev/sda", ""),
        ("rm $(cat list)", ""),
        ("find ~ -maxdepth 0 | xargs rm -r", ""),
        (f"grep -l '(a*)*b' {THESIS} | xargs rm", ""),
    ],
)
def test_guesses_from_arguments(line, expected):
    plan = plan_of(line)
    assert (plan.verdict, plan.effects, named(plan)) == ("opaque", (), paths(expected))


@pytest.mark.parametrize("limit", ["MAX_GUESSED_BYTES", "MAX_GUESSED_FILES"])
def test_a_guess_that_costs_too_much_is_dropped(monkeypatch, limit):
    line = "find ~/outside -type d | xargs rm -r"
    assert named(plan_of(line)) == {"../outside"}
    monkeypatch.setattr(allowance, limit, 1)
    assert not plan_of(line).targets


def test_a_file_read_by_a_bare_redirect_is_not_taken_for_empty():
    assert plan_of("rm -r $(< list)").verdict == "opaque"
    assert not plan_of('rm -r "$(< missing)"/*').targets


def test_find_gives_up_sooner_in_a_shared_folder(project, monkeypatch):
    monkeypatch.setattr(find, "MAX_SHARED_LOOKS", 1)
    monkeypatch.setattr(find, "_SHARED", (str(project / "src"),))
    assert plan_of("find src -name '*.py' -delete").verdict == "opaque"
    assert plan_of("find src/pkg new -name '*.py' -delete").verdict == "targeted"


def test_only_what_is_named_from_a_background_job_on_may_outlive_the_line():
    plan = plan_of("rm a.txt; (sleep 1; rm b.txt) &")
    assert {os.path.basename(t.path): t.background for t in plan.targets} == {"a.txt": False, "b.txt": True}
    assert not any(target.background for target in plan_of("rm a.txt | cat").targets)
