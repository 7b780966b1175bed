"""Where a git command runs: its folder, repository and configuration, after git's own options."""

import os
from typing import NamedTuple

from shellguard.analysis.call import Call, Unknown, part_of
from shellguard.analysis.findings import canonical
from shellguard.analysis.options import GivenOptions, read_options
from shellguard.gitrepo.config import Setting, expand_path, normal_key, possible_values, read_config
from shellguard.gitrepo.locate import Repository, find_repository, open_git_dir


class Git(NamedTuple):
    # Its arguments are the verb's own, and its cwd is the one after `-C`.
    call: Call
    verb: str
    # None when there is none, or it cannot be known.
    repository: Repository | None
    settings: list[Setting]

    def options(self, known: str = "") -> GivenOptions:
        """Only the options that matter need be listed: the trees cover whatever the others do."""
        return read_options(self.call, known, lenient=True)

    def changes_state(self) -> None:
        if self.repository:
            self.call.tree(self.repository.common_dir)
        else:
            self.call.doubt(f"the repository of git {self.verb} is not known until it runs")

    def changes_files(self) -> None:
        self.changes_state()
        if self.repository and self.repository.work_tree:
            self.call.tree(self.repository.work_tree)

    def doubt(self, reason: str) -> None:
        self.call.doubt(reason)
        if self.repository and self.repository.work_tree:
            self.call.inside(self.repository.work_tree).doubt(reason)

    def paths(self, key: str) -> list[str]:
        """The values that a setting may have, as absolute paths."""
        base = (self.repository.work_tree or self.repository.git_dir) if self.repository else "/"
        home = self.call.env.get("HOME", "")
        return [expand_path(value, home, base) for value in possible_values(self.settings, key)]


def has_option(options: GivenOptions, names: str) -> bool:
    """Whether one of these was given. git takes any unambiguous start of a long option."""
    wanted = names.split()
    return any(
        flag in wanted or (flag.startswith("--") and any(name.startswith(flag) for name in wanted))
        for flag, _ in options.flags
    )


def open_context(call: Call, options: GivenOptions) -> Git:
    """`options` are git's own, and their operands are the verb and its arguments."""
    for folder in options.values("-C"):
        call = call.inside(folder) if folder else call
    places = {"GIT_DIR": "." if options.has("--bare") else None, "GIT_WORK_TREE": options.value("--work-tree")}
    places["GIT_DIR"] = options.value("--git-dir") or places["GIT_DIR"]
    call = call.with_env({name: value for name, value in places.items() if value})
    repository = _find(call)
    settings = [] if call.findings.remote else read_config(repository, call.env)
    for word in options.values("-c"):
        key, equals, value = word.partition("=")
        settings.append(Setting(normal_key(key), part_of(word, value) if equals else "true"))
    verb, *args = options.operands
    repository = repository and _with_work_tree(call, repository, settings)
    return Git(call._replace(argv=[f"git {verb}", *args]), verb, repository, settings)


def _find(call: Call) -> Repository | None:
    if any(isinstance(call.env.get(name), Unknown) for name in ("GIT_DIR", "GIT_WORK_TREE")):
        return None
    path = call.path(call.env.get("GIT_DIR") or ".")
    if path is None:
        return None
    real = call.findings.leads_to(path)
    if not call.env.get("GIT_DIR"):
        return find_repository(real)
    found = open_git_dir(real)
    return found and found._replace(work_tree=call.cwd)


def _with_work_tree(call: Call, repository: Repository, settings: list[Setting]) -> Repository:
    if named := call.env.get("GIT_WORK_TREE"):
        return repository._replace(work_tree=call.inside(named).cwd)
    # A linked worktree ignores the two settings that it shares with the main one.
    if repository.git_dir == repository.common_dir:
        if possible_values(settings, "core.bare")[-1:] == ["true"]:
            return repository._replace(work_tree=None)
        if configured := possible_values(settings, "core.worktree"):
            return repository._replace(work_tree=canonical(os.path.join(repository.git_dir, configured[-1]), True))
    return repository
