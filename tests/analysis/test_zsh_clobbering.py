import pytest

from shellguard.analysis import analyze


@pytest.mark.parametrize("operator", [">! ", ">!", "2>! ", ">>! ", ">>| ", "&>! ", ">&! ", "&>| ", ">&| ", ">>&! "])
def test_the_file_behind_a_forced_redirection_is_named(home, operator):
    plan = analyze(f"echo '>! quoted' {operator}notes", str(home), {}, shell="zsh")
    assert [target.path for target in plan.targets] == [f"{home}/notes"]
