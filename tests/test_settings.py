import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

from shellguard.settings import Settings, load_settings
from shellguard.store.upkeep import limits_in_doubt
from shellguard.system.paths import config_file
from tests.support import shellguard

SAMPLE = """\
max_total_size_mb = 4096
exclude = [".env", "Données/**"]
on_unsaved = "warn"

[on_effect]
cloud = "refuse"
"""
EXPECTED = Settings(
    max_total_size_mb=4096, exclude=(".env", "Données/**"), on_unsaved="warn", on_effect=(("cloud", "refuse"),)
)
DOCS = Path(__file__).parents[1] / "docs/settings.md"


def load(content="", **variables):
    path = Path(config_file(os.environ))
    path.parent.mkdir(exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    env = {name: os.environ[name] for name in ("HOME", "XDG_CONFIG_HOME")}
    return load_settings(env | {f"SHELLGUARD_{name}": value for name, value in variables.items()})


@pytest.mark.parametrize(
    "content",
    [
        SAMPLE,
        "\ufeff" + SAMPLE.replace("\n", "\r\n"),
        SAMPLE.replace("\n", "\r"),
        SAMPLE.encode("utf-16"),
        SAMPLE.encode("utf-32"),
        SAMPLE.encode("cp1252"),
        SAMPLE.replace(" = ", "\xa0= "),
        SAMPLE.replace("max_total_size_mb", "Max-Total-Size-MB").replace('"warn"', '" WARN "'),
        SAMPLE.replace("4096", '"4096"'),
        "[shellguard]\n" + SAMPLE,
        SAMPLE.replace('on_unsaved = "warn"\n', "") + 'on_unsaved = "warn"\n',
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(content):
    assert load(content) == EXPECTED


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("enabeld = false", "unknown setting 'enabeld'; the nearest is enabled"),
        ('enabled = "maybe"', "enabled must be true or false, not 'maybe'"),
        ("enabled = False", "not valid TOML"),
        ("enabled: false", "not valid TOML"),
        ("trust_seconds = -1", "must be a number, zero or more"),
        ("snapshot_seconds = nan", "must be a number"),
        ('allow_effects = ["git push"', "not valid TOML"),
        ('allow_effects = [\n  "git push",\n  "npm publish"', "not valid TOML"),
        ("wrappers = [1]", "must be a list of strings"),
        ('path_map = {app = "/srv"}', "absolute container paths"),
        pytest.param("wrappers = " + "[" * 5000, "nested too deeply", id="nested"),
    ],
)
def test_a_mistake_names_its_line_and_costs_nothing_else(line, message):
    settings = load(f"# mine\n{line}\n{SAMPLE}")
    (problem,) = settings.problems
    assert problem.startswith(f"{config_file(os.environ)}, line 2: ") and message in problem
    assert settings._replace(problems=(), doubted=frozenset()) == EXPECTED


@pytest.mark.parametrize(
    "content", ["retention_days = 365 days", "retension_days = 365", 'retention_days = "1y"', "retention_days = 0"]
)
def test_a_slip_in_a_limit_does_not_expire_history_by_the_default(content):
    settings = load(content)
    assert limits_in_doubt(settings) and not limits_in_doubt(load("deep = 7"))


def test_variables_override_the_file():
    settings = load(SAMPLE, EXCLUDE="*.pem, id_*", ON_EFFECT="database=ask", DEEP="Yes", ON_UNSAVED="", SESSION="s")
    assert settings == EXPECTED._replace(exclude=("*.pem", "id_*"), on_effect=(("database", "ask"),), deep=True)
    assert load(PATH_MAP='{"/app": "/srv/app/"}').path_map == (("/app", "/srv/app"),)
    assert {answer for _, answer in load(ON_EFFECT="ask").on_effect} == {"ask"}


def test_a_wrong_variable_leaves_the_value_of_the_file():
    settings = load("retention_days = 90", RETENTION_DAYS="soon", ENABLE="false")
    assert (settings.retention_days, settings.enabled) == (90, True)
    assert settings.problems[0] == "SHELLGUARD_ENABLE: unknown setting 'ENABLE'; the nearest is enabled"
    assert settings.problems[1].startswith("SHELLGUARD_RETENTION_DAYS: retention_days must be a number")


def test_a_file_that_cannot_be_read_is_reported_and_expires_nothing():
    os.makedirs(config_file(os.environ))
    settings = load_settings(os.environ)
    assert settings.enabled and limits_in_doubt(settings) and "Is a directory" in settings.problems[0]


def test_a_fifo_does_not_hang_every_command():
    os.makedirs(os.path.dirname(config_file(os.environ)))
    os.mkfifo(config_file(os.environ))
    assert load_settings(os.environ).enabled


def test_huge_files_get_a_short_answer():
    assert "over 1 MB" in load("#" * (2 << 20)).problems[0]
    assert len(load("".join(f"key{n} = 1\n" for n in range(5000))).problems) == 20
    assert "too many mistakes" in load("what\n" * 5000).problems[-1]


def test_a_project_cannot_supply_the_settings(home):
    (home / "shellguard").mkdir()
    (home / "shellguard/config.toml").write_text("enabled = false")
    assert load_settings({"HOME": str(home), "XDG_CONFIG_HOME": "."}).enabled


def test_no_damage_to_the_file_raises_or_switches_the_guard_off():
    chance = random.Random(8)
    for _ in range(300):
        data = bytearray(b"enabled = true\n" + SAMPLE.encode())
        for _ in range(chance.randint(1, 6)):
            at = chance.randrange(len(data))
            data[at : at + chance.randint(0, 3)] = chance.choice([b"", b"[", b'"', b'"""', b"\n", b"=", b"\xff", b"."])
        assert load(bytes(data)).enabled


def test_a_file_that_is_not_text_is_reported():
    assert "binary data" in load(b"\x89PNG\r\n\x1a\nenabled = false").problems[0]


def test_only_the_first_process_to_read_a_file_finds_its_encoding(no_resident):
    def in_new_process():
        script = "print(load_settings(os.environ).max_snapshots, 'chardet' in sys.modules)"
        imports = "import os, sys; from shellguard.settings import load_settings; "
        return subprocess.check_output([sys.executable, "-c", imports + script], text=True).split()

    shellguard("run", "-c", "echo > file")
    load("max_snapshots = 5")
    assert [in_new_process(), in_new_process()] == [["5", "True"], ["5", "False"]]
    load("max_snapshots = 6")
    assert in_new_process() == ["6", "True"]
    Path(os.environ["SHELLGUARD_HOME"], "settings").write_bytes(b"damaged")
    assert in_new_process() == ["6", "True"]


def test_the_docs_give_every_key_with_its_default():
    rows = re.findall(r"^\| `(\w+)` \| `(.+?)` \|", DOCS.read_text(), re.MULTILINE)
    assert {key for key, _ in rows} == set(Settings._fields) - {"problems", "doubted"}
    settings = load("".join(f"{key} = {default}\n" for key, default in rows))
    assert {answer for _, answer in settings.on_effect} == {"warn"}
    assert settings._replace(on_effect=()) == Settings()


def test_the_example_in_the_docs_is_valid():
    settings = load(DOCS.read_text().split("```toml\n")[1].split("```")[0])
    assert settings.exclude and settings.on_effect and not settings.problems
