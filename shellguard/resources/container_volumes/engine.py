"""docker or podman, pointed at one engine."""

import os
import shlex
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile
from typing import IO

from shellguard.model.container_engines import ENGINE_OPTIONS, ENGINE_VARIABLES
from shellguard.resources.service import Unreachable, Visit
from shellguard.resources.tools import ToolFailed, run_tool


def split_address(address: str) -> tuple[list[str], list[str]]:
    """The engine's words, and those that choose volumes."""
    program, *rest = shlex.split(address)
    options = list(takewhile(lambda word: word.startswith("-"), rest))
    return [program, *options], rest[len(options) :]


class Engine:
    def __init__(self, visit: Visit) -> None:
        self.words = split_address(visit.address)[0]
        program, *options = self.words
        if program not in ENGINE_OPTIONS or any(
            word.partition("=")[0] not in ENGINE_OPTIONS[program] for word in options
        ):
            raise Unreachable("its address is not one of a volume")
        # The address alone says which engine is meant, wherever the undo is typed.
        env = {name: value for name, value in visit.context.env.items() if name not in ENGINE_VARIABLES[program]}
        self.visit = visit._replace(context=visit.context._replace(env=env))

    def pinned(self) -> "Engine":
        """With the socket that docker's current context stands for. A `docker` that is really podman has none."""
        with suppress(ToolFailed):
            if self.words[0] == "docker" and not any(word.startswith("--host=") for word in self.words):
                host = self.ask("context", "inspect", "--format={{.Endpoints.docker.Host}}").strip()
                self.words = ["docker", f"--host={host}"] if "://" in host else self.words
        return self

    def ask(self, *words: str, feed: bytes | Iterable[bytes] = b"", into: IO[bytes] | None = None) -> str:
        return os.fsdecode(run_tool(self.visit, [*self.words, *words], feed=feed, into=into))

    def is_podman(self) -> bool:
        return self.words[0] == "podman" or "podman" in self.ask("version").lower()

    def volumes(self, *filters: str) -> list[str]:
        return self.ask("volume", "ls", "--quiet", *(f"--filter={each}" for each in filters)).split()

    def users(self, volume: str, *, stopped_too: bool) -> list[str]:
        return self.ask("ps", *["--all"] * stopped_too, f"--filter=volume={volume}", "--format={{.Names}}").split()

    def mounted(self, *options: str) -> set[str]:
        """The volumes of the containers that `ps` lists with these options."""
        if not (containers := self.ask("ps", "--quiet", *options).split()):
            return set()
        return set(self.ask("container", "inspect", "--format={{range .Mounts}}{{.Name}} {{end}}", *containers).split())
