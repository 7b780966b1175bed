"""bash has no hook for a whole line, so its integration leans on the history, PS0 and PROMPT_COMMAND."""

import os
import shutil

import pytest

from tests.support import log, shellguard

# Without prompt expansion there is no PS0 to use, as in bash before 4.4.
WITHOUT_PS0 = "shopt -u promptvars; PROMPT_COMMAND='PS1=\"<$((++prompts))> \"'"
PREEXEC = os.environ.get("BASH_PREEXEC", "")


def commands():
    return [entry["command"] for entry in reversed(log("--everywhere"))]


@pytest.mark.parametrize(
    "line",
    [
        "(echo oops) > ../outside",
        "{ echo oops; } > ../outside",
        "for i in 1; do echo oops; done > ../outside",
        "cat > ../outside <<'END'\n$(oops); }\nEND",
        "if true # comment\nthen echo 'two\nlines' \\\n > ../outside\nfi",
    ],
)
def test_every_form_is_saved_before_its_redirect(start, home, line):
    start("bash").type(line.replace("\n", "\r"))
    assert (home / "outside").read_text() != "outside" and log()[0]["coverage"] == "complete"
    shellguard("undo")
    assert (home / "outside").read_text() == "outside"


@pytest.mark.parametrize("before", ["", WITHOUT_PS0])
def test_the_last_status_and_word_reach_the_next_line(start, before):
    terminal = start("bash", "set -u;" + before)
    terminal.type("true | false > a")
    assert terminal.value('"$? ${PIPESTATUS[*]}"') == "1 0 1"
    terminal.type("touch last")
    assert terminal.value('"$_"') == "last"
    terminal.type("rm a")
    assert terminal.type("true 1 > b; rm -r $SHELLGUARD_HOME").count("refused") == 1
    assert commands() == ["true | false > a", "touch last", "rm a"]


@pytest.mark.parametrize("control", ["ignoreboth", "ignorespace:erasedups"])
def test_filtered_lines_are_read_and_still_filtered(start, control):
    terminal = start("bash", f"HISTCONTROL={control} HISTIGNORE='rm *:history' HISTTIMEFORMAT='at '")
    lines = ["echo >> a", "echo >> a", " echo >> b", "rm ../outside"]
    for line in (*lines, " secret )", ""):
        terminal.type(line)
    assert terminal.type("history").split()[1:-1] == ["at", "echo", ">>", "a"]
    assert terminal.value('"$HISTCONTROL $HISTIGNORE"') == f"{control} rm *:history"
    assert commands() == lines


@pytest.mark.parametrize(
    "setting",
    [
        "set +o history",
        "HISTSIZE=0",
        "readonly HISTCONTROL=ignorespace",
        "readonly HISTTIMEFORMAT='echo '",
        "HISTCONTROL=ignorespace; PROMPT_COMMAND='history -a'",
        "HISTCONTROL=ignorespace; PROMPT_COMMAND+=('history -s \"cat $RANDOM\"')",
    ],
)
def test_a_line_that_cannot_be_read_is_opaque(start, home, setting):
    terminal = start("bash")
    terminal.type(setting)
    terminal.type("cat b")
    terminal.type(" echo oops > a; rm ../outside")
    assert commands() == ["# a line that the shell did not show"]
    shellguard("undo")
    assert (home / "outside").exists() and (home / "work/a").read_text() == "a"


def test_tracing_shows_only_the_line_and_lost_hooks_come_back(start):
    terminal = start("bash", after="set -x")
    assert terminal.type("true").splitlines()[:-1] == ["+ true"]
    terminal.type("unset PROMPT_COMMAND")
    assert "shellguard undo" in terminal.type("rm a")


def test_the_last_line_of_a_long_command_is_not_taken_for_it(start, work):
    terminal = start("bash", "shopt -u cmdhist")
    terminal.type("rm a &&\rtrue")
    shellguard("undo")
    assert (work / "a").exists()


def test_pasted_lines_are_guarded_one_by_one(start):
    terminal = start("bash", "HISTCONTROL=ignoreboth")
    terminal.paste("rm a\n# comment\ncd ..\nrm outside\nrm -r $SHELLGUARD_HOME work/b\nrm work/b")
    assert commands() == ["rm a", "rm outside", "rm work/b"]


def test_history_expansion_and_glob_options_are_followed(start, work):
    (work / ".hidden").touch()
    terminal = start("bash", "shopt -s dotglob")
    terminal.type("echo *")
    terminal.type("rm !$")
    assert [(entry["command"], entry["coverage"], len(entry["changes"])) for entry in log()] == [
        ("rm *", "complete", 3)
    ]


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("older", ["", WITHOUT_PS0])
def test_other_traps_and_hooks_keep_working(start, home, is_first, older):
    theirs = """trap 'seen="$seen|$BASH_COMMAND"' DEBUG; PROMPT_COMMAND='last=$?;'$PROMPT_COMMAND; PS0+='$(true)' """
    exits = "trap 'echo $? > ~/left' EXIT\n" + older
    terminal = start("bash", f"{exits}\n{theirs}" if is_first else exits, "" if is_first else theirs)
    terminal.type("rm a; false")
    assert terminal.value('"$last $(grep -c "|rm a" <<< "$seen")"') == "1 1"
    terminal.send("exit 7\r")
    assert terminal.process.wait(60) == 7 and (home / "left").read_text() == "7\n"
    assert commands() == ["rm a; false"]


@pytest.mark.skipif(not os.path.exists(PREEXEC), reason="set BASH_PREEXEC to a copy of bash-preexec.sh")
@pytest.mark.parametrize("is_first", [True, False])
def test_bash_preexec_sees_each_line_once(start, is_first):
    theirs = f'source {PREEXEC}; preexec() {{ seen="$seen|$1"; }}; precmd() {{ last=$?; }}'
    terminal = start("bash", *((theirs, "") if is_first else ("", theirs)))
    for line in ("rm a", "", "rm b; false"):
        terminal.type(line)
    assert terminal.value('"$last$seen"').startswith("1|rm a|rm b; false|printf")
    assert commands() == ["rm a", "rm b; false"]


@pytest.mark.skipif(not shutil.which("starship"), reason="starship is not installed")
@pytest.mark.parametrize("is_first", [True, False])
def test_starship_gets_the_status_of_each_command(start, home, monkeypatch, is_first):
    (home / "starship.toml").write_text(
        "format = '$status<${env_var.PROMPTS}> '\n[env_var.PROMPTS]\nformat = '$env_value'\n"
        "[status]\ndisabled = false\npipestatus = true\nformat = '$status'\npipestatus_format = 'pipe $pipestatus'\n"
    )
    monkeypatch.setenv("STARSHIP_CONFIG", str(home / "starship.toml"))
    theirs = (
        'count() { export PROMPTS=$((PROMPTS + 1)); }; starship_precmd_user_func=count; eval "$(starship init bash)"'
    )
    terminal = start("bash", *((theirs, "") if is_first else ("", theirs)))
    assert "pipe 3|4" in terminal.type("(exit 3) | (exit 4) > a")
    assert [entry["exit"] for entry in log()] == [4]
