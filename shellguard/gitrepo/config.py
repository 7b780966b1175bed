"""Reads git's configuration files, with their includes."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from shellguard.gitrepo.locate import Repository

MAX_FILE_BYTES = 1 << 20
MAX_INCLUDES = 50

_ITEM = re.compile(
    r"""\[ (?P<section>[\w.-]++) (?: \s++ "(?P<subsection>(?:[^"\\\n]|\\.)*+)" )? \]
      | (?P<name>[A-Za-z][\w-]*+) [ \t]*+ (?: = (?P<value>(?: "(?:[^"\\\n]|\\.)*+" | [^"\\\n\#;] | \\. )*+) )?
      | [\#;][^\n]*+""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPES = {"n": "\n", "t": "\t", "b": "\b", "\n": "", "": ""}


class Setting(NamedTuple):
    # `section.name` or `section.Subsection.name`.
    key: str
    value: str
    # It comes through `includeIf`, whose condition is not weighed.
    conditional: bool = False


def read_config(repository: Repository | None, env: Mapping[str, str]) -> list[Setting]:
    """Every setting in the order in which git reads them. Files that cannot be read count as empty."""
    home, files = env.get("HOME", ""), config_files(repository, env)
    included: list[str] = []
    settings = [setting for path in files for setting in _read_file(path, home, False, included)]
    for number in range(len(env)):
        if (key := env.get(f"GIT_CONFIG_KEY_{number}")) is None:
            break
        settings.append(Setting(normal_key(key), env.get(f"GIT_CONFIG_VALUE_{number}", "")))
    return settings


def config_files(repository: Repository | None, env: Mapping[str, str]) -> list[str]:
    home = env.get("HOME", "")
    files = [] if env.get("GIT_CONFIG_NOSYSTEM") else [env.get("GIT_CONFIG_SYSTEM", "/etc/gitconfig")]
    if "GIT_CONFIG_GLOBAL" in env:
        files.append(env["GIT_CONFIG_GLOBAL"])
    else:
        files += [f"{env.get('XDG_CONFIG_HOME') or f'{home}/.config'}/git/config", f"{home}/.gitconfig"]
    if repository:
        files += [f"{repository.common_dir}/config", f"{repository.git_dir}/config.worktree"]
    return files


def possible_values(settings: list[Setting], key: str) -> list[str]:
    """The last value that surely applies, and any conditional ones after it."""
    values: list[str] = []
    for setting in settings:
        if setting.key == key:
            values = [*values, setting.value] if setting.conditional else [setting.value]
    return values


def normal_key(key: str) -> str:
    """Only a subsection keeps its case."""
    section, _, rest = key.partition(".")
    subsection, dot, name = rest.rpartition(".")
    return f"{section.lower()}.{subsection}{dot}{name.lower()}"


def expand_path(value: str, home: str, base: str) -> str:
    return os.path.join(base, home + value[1:] if value.startswith("~/") else value)


def read_text(path: str) -> str:
    try:
        if not os.path.isfile(path):
            return ""
        with open(path, "rb") as file:
            return os.fsdecode(file.read(MAX_FILE_BYTES).removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n"))
    except (OSError, ValueError):
        return ""


def _read_file(path: str, home: str, conditional: bool, included: list[str]) -> Iterator[Setting]:
    prefix = ""
    for item in _ITEM.finditer(read_text(path)):
        if item["section"]:
            prefix = item["section"].lower() + (f".{_unescape(item['subsection'])}" if item["subsection"] else "")
        elif item["name"]:
            key = f"{prefix}.{item['name'].lower()}"
            value = "true" if item["value"] is None else _unescape(item["value"].strip(" \t"))
            yield Setting(key, value, conditional)
            maybe = key.startswith("includeif.") and key.endswith(".path")
            if (key == "include.path" or maybe) and len(included) < MAX_INCLUDES:
                included.append(expand_path(value, home, os.path.dirname(path)))
                yield from _read_file(included[-1], home, conditional or maybe, included)


def _unescape(text: str) -> str:
    if '"' not in text and "\\" not in text:
        return text
    return re.sub(r'\\(.)|"', lambda match: _ESCAPES.get(match[1] or "", match[1]), text, flags=re.DOTALL)
