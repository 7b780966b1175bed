"""Words must expand to what real bash prints for them."""

import os
import subprocess

import pytest

from shellguard.analysis import analyze

SETTINGS = """v='a b.c.d'; e=; g='*.t'; w=(p 'q r' ''); n=7; r=v; set -- 1 '2 3'; """
WORDS = r"""
"a\b" 'b''c' a\ b "\$\"" $'\101\u00e9\t' $"x" a$ "$"
{a,b{c,d}}e {a} {} x{},y} {a,b {1..7..3} {c..a} {-2..01} {,x}y "{a,b}" {a\,b} {"a b",$v}
~ ~/a "~" \~ a~ ~nobody-at-all a=~/b a=b:~/c --x=~ ~+ {~,a}/b
$v "$v" x$v"y z" $e "$e" $e$e ""$e $g "$g" \*.t [a].t [!a].t ?.t .*t [[:alpha:]].t [a.t
"${w[@]}" ${w[@]} "${w[*]}" "x${w[@]}y" ${#w[@]} ${w[1]} "${w[-2]}" "${w[@]:1:1}" "${w[@]/p/z}" $w "${u[@]}"
"$@" $* "$*" $# "${@:2}" "${@: -1}" "a$@b" $3 ${#2}
${e:-a b} "${e:-a b}" ${e:-"a b"} ${e-x} ${v:+"$v"} ${u+x} ${u:=k}$u "${e:-'q'}" ${e:-~} "${e:-\x}" ${e:-*.t}
"${v#*.}" "${v##*.}" "${v%.*}" "${v%%.*}" "${v#"*."}" "${v#'a'}" "${v%[cd]}" "${g#\*}"
"${v/./_}" "${v//./_}" "${v/#a/z}" "${v/%d/z}" "${v//[ac]}" "${v/b*./-}" "${v/./"/"}"
"${v^^}" "${v^}" "${v:2}" "${v: -3:1}" "${v:1:-1}" "${v:n-5:2}" "${v::1}" "${!r}"
$((n/2)) $((-n%4)) $((n++))$n $((010+1)) $((1+2*3-(4-1))) $((n>3&&n<5)) $[n+1]
$(echo a  b) "$(printf '%s-' a b)" "$(echo -n x)" `echo \`echo y\`` "$(basename /a/b.c .c)"
"$(dirname a//b/)" $(seq 2 3)
"""


@pytest.mark.parametrize("words", WORDS.strip().splitlines())
def test_words_expand_as_in_bash(words, home, monkeypatch):
    for name in ("a.t", "b.t", ".h.t"):
        (home / name).touch()
    env = {"HOME": str(home), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
    printed = subprocess.check_output(["bash", "-c", f"{SETTINGS}printf '%s\\0' {words}"], cwd=home, env=env)
    calls = []
    monkeypatch.setattr("shellguard.analysis.rules.apply", calls.append)
    assert analyze(f"{SETTINGS}show {words}", str(home), env).doubts == ()
    assert list(calls[-1].args) == os.fsdecode(printed).split("\0")[:-1]
