"""The volumes that a command may remove. To save one too many does no harm."""

import os
import re
from collections.abc import Mapping, Sequence
from string import Template
from typing import Any

from shellguard.analysis.logins.dotenv_files import read_dotenv, read_small
from shellguard.resources.container_volumes.engine import Engine
from shellguard.resources.service import Unreachable
from shellguard.system.paths import parents

_COMPOSE_FILES = ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml")
_PROJECT_LABELS = ("com.docker.compose.project", "io.podman.compose.project")


def chosen(engine: Engine, way: str, *words: str) -> list[str]:
    if way == "named":
        present = engine.volumes()
        # podman takes the start of a name for the whole.
        return [name for name in present if any(name == w or (w not in present and name.startswith(w)) for w in words)]
    if way == "project":
        return _of_project(engine, words)
    filters = [word for word in words if word.startswith("label=")] + ["dangling=true"] * (way == "unused")
    filters += ["label=com.docker.volume.anonymous"] * ("anonymous" in words and _spares_named_volumes(engine))
    busy = engine.mounted() if way == "idle" else set()
    return [name for name in engine.volumes(*filters) if name not in busy]


def _spares_named_volumes(engine: Engine) -> bool:
    """Docker's prune does from API 1.42 on, which both ends must speak."""
    if engine.is_podman():
        return False
    versions = engine.ask("version", "--format={{.Client.APIVersion}} {{.Server.APIVersion}}").split()
    return all([int(number) for number in version.split(".")] >= [1, 42] for version in versions)


def _of_project(engine: Engine, words: Sequence[str]) -> list[str]:
    options = list(zip(words[::2], words[1::2], strict=True))
    project, declared = _read_project(options, engine.visit.cwd, engine.visit.context.env)
    names = {name for label in _PROJECT_LABELS for name in engine.volumes(f"label={label}={project}")}
    names |= engine.mounted("--all", f"--filter=label={_PROJECT_LABELS[0]}={project}")
    for key, facts in declared.items():
        name = str(facts.get("name") or (key if facts.get("external") else f"{project}_{key}"))
        names = names - {name} if facts.get("external") else names | {name}
    return [name for name in engine.volumes() if name in names]


def _read_project(
    options: Sequence[tuple[str, str]], cwd: str, env: Mapping[str, str]
) -> tuple[str, dict[str, dict[str, Any]]]:
    """Its name, by compose's own order of precedence, and the volumes that its files declare."""
    given = dict(options)
    start = os.path.normpath(os.path.join(cwd, given.get("--project-directory", "")))
    listed = env.get("COMPOSE_FILE") or read_dotenv(f"{start}/.env", env).get("COMPOSE_FILE", "")
    named = [value for name, value in options if name == "-f"] or list(filter(None, listed.split(":")))
    files = [os.path.normpath(os.path.join(cwd, name)) for name in named] or _usual_files(start)
    folder = os.path.dirname(files[0]) if files and "--project-directory" not in given else start
    dotenv = os.path.join(cwd, given.get("--env-file", f"{folder}/.env"))
    variables = {**read_dotenv(dotenv, env), **env}
    documents = [_document(file) for file in files]
    written = next((str(each["name"]) for each in reversed(documents) if each.get("name")), "")
    project = given.get("-p") or variables.get("COMPOSE_PROJECT_NAME") or Template(written).safe_substitute(variables)
    if "$" in project:
        raise Unreachable("the project's name cannot be worked out")
    return re.sub(r"[^a-z0-9_-]", "", (project or os.path.basename(folder)).lower()).lstrip("_-"), _declared(documents)


def _declared(documents: Sequence[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    sections = (each["volumes"] for each in documents if isinstance(each.get("volumes"), dict))
    return {key: facts if isinstance(facts, dict) else {} for section in sections for key, facts in section.items()}


def _usual_files(start: str) -> list[str]:
    paths = (f"{folder}/{name}" for folder in (start, *parents(start)) for name in _COMPOSE_FILES)
    first = next(filter(os.path.isfile, paths), None)
    return [first, ".override.".join(first.rsplit(".", 1))] if first else []


def _document(path: str) -> dict[str, Any]:
    import yaml

    class Lenient(yaml.SafeLoader):
        """Compose has tags of its own, such as `!reset`."""

    Lenient.add_multi_constructor("!", lambda *_: None)
    try:
        document = yaml.load(read_small(path), Lenient)
    except yaml.YAMLError:
        raise Unreachable(f"{path} cannot be read") from None
    return document if isinstance(document, dict) else {}
