"""The variables that a project keeps in `.env` files."""

import io
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from string import Template

from shellguard.system.paths import parents

_NAMES = (".env.local", ".env", ".env.development.local", ".env.development")
_FOR_TESTS = (".env.test.local", ".env.test", ".env.testing")
_MAX_BYTES = 1 << 20


def project_folders(cwd: str) -> list[str]:
    """The folder, and those above it in its repository, nearest first."""
    folders = [cwd, *parents(cwd)]
    top = next((place for place, folder in enumerate(folders) if os.path.exists(f"{folder}/.git")), 0)
    return folders[: top + 1]


def read_small(path: str) -> str:
    """Empty for a file that is missing, or is no plain file."""
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, encoding="utf-8-sig", errors="replace") as file:
                return file.read(_MAX_BYTES)
    return ""


def read_dotenv(path: str, env: Mapping[str, str]) -> dict[str, str]:
    if not (text := read_small(path)):
        return {}
    from dotenv.parser import parse_stream

    found: dict[str, str] = {}
    for line in parse_stream(io.StringIO(text)):
        if line.key and line.value is not None:
            # The library's own expansion would read this process's variables, and not the caller's.
            found[line.key] = (
                Template(line.value).safe_substitute({**found, **env}) if "${" in line.value else line.value
            )
    return found


def dotenv_files(cwd: str, env: Mapping[str, str], *, for_tests: bool = True) -> Iterator[dict[str, str]]:
    """The variables of each file, the one that wins first."""
    names = (*_NAMES, "prisma/.env", *(_FOR_TESTS if for_tests else ()))
    return filter(None, (read_dotenv(f"{folder}/{name}", env) for folder in project_folders(cwd) for name in names))
