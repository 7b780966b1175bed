"""Which refs of which remotes a push may change. In doubt, all of them."""

import os
import shlex
from collections.abc import Iterator, Sequence

from shellguard.analysis.call import Unknown
from shellguard.analysis.options import GivenOptions
from shellguard.analysis.rules.git.invocation import Git, has_option
from shellguard.gitrepo.config import possible_values, read_config
from shellguard.gitrepo.heads import checked_out
from shellguard.gitrepo.urls import URL_VARIABLE, is_on_this_machine, is_path, without_login
from shellguard.model.plan import Effect, Ref

_ALL = ["*"]
# Each name is one more visit to the remote.
_MOST_NAMES = 4


def for_each_ref(git: Git, options: GivenOptions, effect: Effect) -> Iterator[Effect]:
    """The effect, once for each thing to save. Nothing if that cannot be told."""
    repository, findings = git.repository, git.call.findings
    if not repository or findings.privileged or has_option(options, "--receive-pack"):
        return
    head = (checked_out(repository.git_dir) or "").removeprefix("refs/heads/")
    remote = "".join(options.operands[:1]) or options.value("--repo") or _default_remote(git, head)
    urls = _urls(git, remote)
    if any(
        isinstance(word, Unknown) or "::" in word.partition("/")[0] for word in (*options.operands[:1], remote, *urls)
    ):
        return
    # Earlier in the line, another branch may have been checked out.
    is_head_known = repository.work_tree not in findings.trees
    names = _names(git, options, remote, head if is_head_known else None)
    listed = {setting.value for setting in read_config(repository, {})}
    for url in urls:
        is_strange = listed.isdisjoint((url, *_configured(git, remote))) and not is_on_this_machine(url)
        top = repository.work_tree or repository.git_dir
        place = os.path.realpath(os.path.join(top, url)) if is_path(url) else without_login(url)
        for name in names:
            ref = Ref("remote", shlex.join([place, name, repository.common_dir]))
            yield effect._replace(ref=ref, env=((URL_VARIABLE, url),), is_strange=is_strange)


def _default_remote(git: Git, head: str) -> str:
    keys = (f"branch.{head}.pushremote", "remote.pushdefault", f"branch.{head}.remote")
    return next((values[-1] for key in keys if (values := possible_values(git.settings, key))), "origin")


def _configured(git: Git, remote: str, name: str = "url") -> list[str]:
    return [setting.value for setting in git.settings if setting.key == f"remote.{remote}.{name}"]


def _urls(git: Git, remote: str) -> list[str]:
    """git applies `insteadOf` to whatever it is given, but `pushInsteadOf` only when it pushes."""
    return _configured(git, remote, "pushurl") or [
        _for_pushing(git, url) for url in _configured(git, remote) or [remote]
    ]


def _for_pushing(git: Git, url: str) -> str:
    rules = [
        (v, k[4:].rpartition(".")[0]) for k, v, _ in git.settings if k.endswith(".pushinsteadof") and url.startswith(v)
    ]
    start, replacement = max(rules, default=("", ""))
    return replacement + url[len(start) :] if rules else url


def _names(git: Git, options: GivenOptions, remote: str, head: str | None) -> Sequence[str]:
    specs = options.operands[1:]
    is_wide = has_option(options, "--mirror --all --branches --tags --prune") or _configured(git, remote, "push")
    is_matching = "matching" in possible_values(git.settings, "push.default") or _configured(git, remote, "mirror")
    if is_wide or (is_matching and not specs):
        return _ALL
    names = []
    for spec in specs or ["HEAD"]:
        source, colon, name = spec.removeprefix("+").rpartition(":")
        name = name or source
        name = (head or "") if name in ("HEAD", "@") else name.removeprefix("refs/heads/")
        if isinstance(spec, Unknown) or not name or "*" in name:
            return _ALL
        names.append(name)
        if not colon and {"upstream", "tracking"} & set(possible_values(git.settings, "push.default")):
            upstreams = possible_values(git.settings, f"branch.{name}.merge")
            names += [upstream.removeprefix("refs/heads/") for upstream in upstreams]
    return list(dict.fromkeys(names)) if len(names) <= _MOST_NAMES else _ALL
