"""Branches and tags of a remote repository that a push may overwrite or delete.

An address is three words: the URL without its password, a ref's name or `*`, and the pushing repository.
"""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from shellguard.resources.service import Parts, Service, Visit, same_part
from shellguard.resources.tools import find_tool
from shellguard.store.records import Change, Checkpoint
from shellguard.store.state import State

if TYPE_CHECKING:
    from shellguard.resources.remote_refs.workshop import Workshop

# Forges keep these for themselves, and let nobody push to them.
_READ_ONLY = ("refs/pull/", "refs/merge-requests/", "refs/changes/", "refs/keep-around/", "refs/pipelines/")


class RemoteRefs(Service):
    """A part is a ref. Its `target` is its tip, and its content a pack with the history behind that."""

    kind, title, noun = "remote", "git remote", "ref"

    def missing(self, env: Mapping[str, str]) -> tuple[str, str] | None:
        return None if find_tool("git", env) else ("git is not installed", "install git")

    def name(self, address: str, part: str = "") -> str:
        url, name, _ = shlex.split(address)
        name = part.removeprefix("refs/heads/") or name
        return url if name == "*" else f"{name} on {url}"

    def read(self, visit: Visit) -> Parts:
        name = shlex.split(visit.address)[1]
        spellings = [prefix + name for prefix in ("", "refs/", "refs/heads/", "refs/tags/")]
        with _workshop(visit) as workshop:
            tips = {
                ref: tip
                for ref, tip in workshop.tips([] if name == "*" else spellings).items()
                if (ref in spellings or name == "*") and not ref.startswith(_READ_ONLY)
                if visit.only is None or ref in visit.only
            }
            # What the command has pushed is only compared. An undo saves it before replacing it.
            is_kept = tips and visit.earlier is None
            pack = workshop.pack(tips) if is_kept else State("file", content=visit.batch.add(b""))
        return {ref: pack._replace(target=tip) for ref, tip in tips.items()}

    def write(self, visit: Visit, steps: Sequence[Change]) -> None:
        with _workshop(visit) as workshop:
            workshop.push(steps)

    def loses(self, visit: Visit, changes: Sequence[Change]) -> bool:
        with _workshop(visit) as workshop:
            return any(
                before and not (after and ref.startswith("refs/heads/") and workshop.leads_to(before, after))
                for ref, before, after, *_ in changes
            )

    def had_company(self, visit: Visit, after: Parts, checkpoint: Checkpoint) -> bool:
        """A commit that the repository does not have was pushed by somebody else."""
        earlier = visit.earlier or {}
        tips = [state.target for ref, state in after.items() if not same_part(state, earlier.get(ref))]
        with _workshop(visit) as workshop:
            return workshop.has_pusher and bool(workshop.lacking(tips, in_pusher=True))


def _workshop(visit: Visit) -> "AbstractContextManager[Workshop]":
    from shellguard.resources.remote_refs.workshop import opened

    return opened(visit)
