import pytest

from tests.support import log, shellguard


def test_zsh_follows_global_aliases_whatever_the_history_keeps(start, home):
    terminal = start("zsh", "alias -g OUT='> ../outside'; setopt histignorespace nounset; HISTSIZE=0")
    terminal.type(" echo oops OUT")
    terminal.type("false | true > a")
    assert terminal.value('"$pipestatus"') == "1 0"
    terminal.type("touch last")
    assert terminal.value('"$_"') == "last"
    shellguard("rollback", 1)
    assert (home / "outside").read_text() == "outside"


@pytest.mark.parametrize(
    ("option", "line"), [("globdots", "rm *"), ("shwordsplit", "rm $names"), ("ksharrays", "rm .hidden")]
)
def test_zsh_options_cannot_hide_a_target(start, work, option, line):
    (work / ".hidden").touch()
    start("zsh", f"names='a .hidden'; setopt rmstarsilent {option}").type(line)
    assert not (work / ".hidden").exists()
    shellguard("undo")
    assert (work / ".hidden").exists()


def test_fish_follows_abbreviations_and_its_own_wrappers(start, home):
    terminal = start("fish", "abbr -a zap 'rm -f'")
    terminal.type("ls; cd ..; rm outside")
    terminal.type("zap work/a")
    assert [(entry["command"], entry["coverage"]) for entry in log("--everywhere")] == [
        ("rm -f work/a", "complete"),
        ("ls; cd ..; rm outside", "complete"),
    ]
    terminal.send("zap -r $SHELLGUARD_HOME\r")
    terminal.expect("refused")


@pytest.mark.parametrize("keys", ["fish_vi_key_bindings", r"function mine; commandline -f execute; end; bind \r mine"])
def test_fish_refuses_with_other_key_bindings(start, work, keys):
    terminal = start("fish", after=keys)
    terminal.type("rm b")
    terminal.send("rm a; rm -r $SHELLGUARD_HOME\r")
    assert "only Enter" not in terminal.expect("hint")
    assert (work / "a").exists() and len(log()) == 1


def test_fish_guards_a_line_started_by_another_key_and_leaves_read_alone(start):
    terminal = start("fish", after=r"bind \co execute")
    terminal.send("rm a\x0f")
    terminal.prompt()
    terminal.send("read -P (echo ask)ing answer\r")
    terminal.expect("asking")
    terminal.type("rm -r $SHELLGUARD_HOME")
    assert terminal.value("$answer") == "rm -r $SHELLGUARD_HOME"
    assert [entry["command"] for entry in log()] == ["rm a"]
