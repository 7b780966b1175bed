"""Lines are read, then run by real bash in a scratch tree: whatever changed must be among the targets."""

import os
import subprocess

import pytest

from shellguard.analysis import analyze

EXACT = r"""
v=(a b); for i in "${!v[@]}"; do rm "${v[i]}"; done
cd d && rm x
(cd d; rm x); rm a
pushd d; rm x; popd; rm a
cd link/.. && rm a
set -e; cd d; cd ..; cd -; rm x
v='a b'; rm $v
v='c d.txt'; rm "$v"
rm ~/{a,b} $'c\x20d.txt'
touch n{08..10} {a,b}{,.x}
rm *.txt d/[!ye]
shopt -s dotglob; rm d/*x
shopt -s globstar; rm **/z
shopt -s nocaseglob nullglob; rm *.TXT none*
v=d/e.tar.gz; touch ${v##*/} ${v%%.*}1 ${v/tar/zip} ${v:2:3} ${u:-w} n${#v}
v=(a b); v+=(d/x); v[0]=d/y; rm "${v[@]}"
IFS=:; v=a:b; rm $v
for f in *.txt; do mv "$f" "${f%.txt}.md"; done
for ((i=0; i<3; i++)); do touch n$i; done
i=0; while [ $i -lt 3 ]; do i=$((i+1)); touch n$i; done
for i in a b; do for j in 1 2; do rm $i; break 2; done; done
f() { local v=$1; shift; rm $v "$@"; }; v=b; f a d/x; rm $v
ls() { rm a; }; ls
ls() { rm a; }; export -f ls; bash -c ls
trap 'rm $v' EXIT; v=a
eval 'v=a;' rm '$v'
sh -c 'rm "$1"' sh a
echo 'rm a' | bash
bash <<< 'rm a'
rm $(echo a) "$(dirname d/x)/y" `printf %s b` "$(pwd)/d/x"
: ${v:-$(rm a)}
case b in a) rm a;; b) rm b;& c) rm d/x;; *) rm d/y;; esac
if false; then :; elif false; then :; elif true; then rm a; else rm b; fi
[ -n "$v" ] && rm -r ./"$v"*; rm a
echo 2>a &>n >|m 3<>k >/dev/null 2>&1
exec 3>a; command rm b
set -- a b; shift; rm $1
"""
COVERED = r"""
cd missing; rm a
cd d; mv ../a ../m; cd ../m; rm x
echo > n.txt; for f in *.txt; do cp "$f" "$f.bak"; done
ln -s a l; echo new > l
ln a l; echo new > l
mkdir m; cd m; touch n
mkdir m; cp a m
if [ -f a ]; then v=a; else v=b; fi; rm $v
v=a; while [ -f $v ]; do rm $v; v=b; done
v=a; echo | v=b; rm $v
v=a; v=b true; rm $v
cd d < missing; rm a
exec 3<a; echo new > /dev/fd/3
CDPATH=d; cd e; rm z
"""
READ_ONLY = r"""
echo "rm -rf x > y" # ; rm a
[[ a > b ]]
for f in *; do wc -l "$f"; done 2>/dev/null
n=$(wc -l < a); echo $((n + 1))
while read -r v; do echo "$v"; done < a
f() { rm a; }
sleep 5 & kill $!
command -v rm
"""
OPAQUE = r"""
rm $(cat a)
./ls
PATH=$(cat a) ls
LD_PRELOAD=x.so ls
BASH_ENV=a bash -c ls
source a
eval "$(cat a)"
bash a
cd "$(cat a)"; rm x
mv d m; cp m/* .
read v; echo $((v))
v='x[$(rm a)]'; echo $((v))
echo ${v@P}
declare -n v=w; v=a; rm $w
alias ls=rm
hash -p /bin/rm ls; ls a
sh -c '[[ a > b ]]'
f() { f; }; f
touch {1..999999}
"""


@pytest.fixture(autouse=True)
def tree(home):
    (home / "d/e").mkdir(parents=True)
    for name in ("a", "b", "c d.txt", "f.txt", "d/x", "d/y", "d/.x", "d/e/z"):
        (home / name).write_text("old\n")
    (home / "link").symlink_to("d/e")


def environment(home):
    return {"HOME": str(home), "PATH": "/usr/bin:/bin"}


def read(line, home, **options):
    plan = analyze(line, str(home), environment(home), **options)
    assert not any("a bug" in doubt for doubt in plan.doubts)
    return plan


def changed_by(line, home):
    def states():
        return {str(path): path.is_dir() or (path.read_bytes(), path.stat().st_mtime_ns) for path in home.rglob("*")}

    for path in home.rglob("*"):
        os.utime(path, (1, 1))
    before = states()
    subprocess.run(["bash", "-c", line], cwd=home, env=environment(home), capture_output=True, input=b"", timeout=30)
    return {path for path, _ in before.items() ^ states().items()}


@pytest.mark.parametrize(
    "line",
    [
        *EXACT.strip().splitlines(),
        "shopt -s extglob\nrm !(a|d|link|*.txt)",
        "cat > a <<'E'\n$(rm b)\nE",
        "cat <<E\n$(rm b)\nE",
        "rm \"$(cat <<'E'\na\nE\n)\"",
    ],
)
def test_targets_are_exactly_what_bash_changes(line, home):
    plan = read(line, home)
    assert plan.doubts == ()
    assert {target.path for target in plan.targets} == changed_by(line, home)


@pytest.mark.parametrize("line", COVERED.strip().splitlines())
def test_targets_cover_what_bash_changes(line, home):
    plan = read(line, home)
    assert plan.doubts == ()
    changed = changed_by(line, home)
    assert changed
    for path in changed:
        assert any(path == t.path or (t.recursive and path.startswith(t.path + "/")) for t in plan.targets), path


@pytest.mark.parametrize("line", READ_ONLY.strip().splitlines())
def test_read_only_lines_change_nothing(line, home):
    plan = read(line, home)
    assert (plan.verdict, plan.effects) == ("read-only", ())
    assert not changed_by(line, home)


@pytest.mark.parametrize("line", OPAQUE.strip().splitlines())
def test_what_cannot_be_known_is_opaque(line, home):
    assert read(line, home).verdict == "opaque"


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_other_shells_are_opaque_only_where_they_differ(shell, home):
    assert read("cd d && rm x *.txt '**'", home, shell=shell).verdict == "targeted"
    for line in ("rm **/z", "rm *(.)", "rm $HOME[1]", "set v a", "rm $v"):
        assert read(line, home, shell=shell).verdict == "opaque", line


def test_a_running_shell_may_hold_more_variables(home):
    assert read("rm -f $v", home).verdict == "read-only"
    assert read("rm -f $v", home, fresh=False).verdict == "opaque"


def test_an_argv_is_not_expanded(home):
    assert [target.path for target in read(["rm", "*;$v"], home).targets] == [f"{home}/*;$v"]


def test_the_plan_notes_folders_jobs_and_sockets(home):
    plan = read("cd d; make & echo > /dev/tcp/localhost/1", home)
    assert (plan.folders, plan.background) == ((f"{home}/d",), True)
    assert [effect.kind for effect in plan.effects] == ["network"]


@pytest.mark.parametrize(
    "line",
    ["$(" * 999, "{ " * 999, "$((" * 999, "a" * 2_000_000, "v=a;" + "v=$v$v;" * 99, "eval " * 999, "v='eval $v';$v"],
    ids=range(7),
)
def test_past_a_limit_the_line_is_opaque(line, home):
    assert read(line, home).verdict == "opaque"
