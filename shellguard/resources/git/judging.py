"""A repository's state is taken back as a whole or not at all."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress

from shellguard.errors import MissingCopy
from shellguard.gitrepo.index import blob_ids, merge_indexes, same_entries
from shellguard.gitrepo.layout import role_of, split_git_path
from shellguard.gitrepo.refs import branch_of, lacks_objects, read_git_file, without_packed
from shellguard.model.phrases import units
from shellguard.resources.files.draft import Draft
from shellguard.resources.files.verdicts import UNCHANGED, Options, Verdict, judge, kept
from shellguard.store.records import Change
from shellguard.store.state import State, is_folder, same_content


def judge_repository(
    draft: Draft,
    git_dir: str,
    changes: Mapping[str, Change],
    options: Options,
    snapshot: Callable[[], dict[str, State]],
    is_going: bool,
) -> dict[str, Verdict]:
    """`changes` are by name within the git directory. `is_going` says that the command made that directory."""
    verdicts = {name: _judge_one(draft, name, change, options, is_going) for name, change in changes.items()}
    blocker = None if options.all else _blocker(draft, git_dir, changes, verdicts, is_going)
    if not blocker and not options.all and (branch := _taken_up_since(draft, git_dir, verdicts, snapshot)):
        blocker = kept(units.BRANCH_TAKEN_UP(name=branch))
    if not blocker and _would_dangle(draft, git_dir, verdicts):
        verdicts |= (returning := _returning_objects(draft, git_dir, snapshot()))
        # An index may name blobs that were never here, as in a partial clone. A ref must not point at nothing.
        refs = {name: verdict for name, verdict in verdicts.items() if role_of(name) != "index"}
        if not returning and _would_dangle(draft, git_dir, refs):
            blocker = kept(units.COMMITS_DROPPED(), "")
    if blocker:
        # Objects never change, so putting them back harms nothing, and `git fsck --lost-found` can find them.
        verdicts = {name: v for name, v in verdicts.items() if name.startswith("objects") and v.result == "restored"}
        return {git_dir: blocker} | {f"{git_dir}/{name}": verdict for name, verdict in verdicts.items()}
    return {f"{git_dir}/{name}": verdict for name, verdict in verdicts.items()}


def _judge_one(draft: Draft, name: str, change: Change, options: Options, is_going: bool) -> Verdict:
    path, before, after, author = change
    role = role_of(name)
    if name.startswith("objects") and before is None and not is_going:
        # Later commits may need any object.
        return UNCHANGED
    if author == "witness":
        return (
            UNCHANGED
            if options.all or same_content(draft.state(path, after), after)
            else kept(units.REF_MOVED(name=name))
        )
    if role == "object" and before and after is None and draft.state(path):
        return UNCHANGED
    verdict = judge(draft, change, options._replace(merge=options.merge and name == "config"), {})
    if role == "index" and verdict.result == "kept" and verdict.remedy == "all" and author != "late":
        return _judge_index(draft, change, options) or verdict
    is_minor = role == "incidental" or all(state is None or is_folder(state) for state in (before, after))
    return UNCHANGED if is_minor and verdict.result == "kept" else verdict


def _judge_index(draft: Draft, change: Change, options: Options) -> Verdict | None:
    path, before, after, _ = change
    now = draft.state(path, before, after)
    if now is None or now.kind != "file":
        return None
    with suppress(MissingCopy):
        old, new, current = (draft.read(path, state) if state else b"" for state in (before, after, now))
        if before and same_entries(current, old):
            return UNCHANGED
        if after and same_entries(current, new):
            return Verdict("restored", before) if before else Verdict("removed")
        if before and after and options.merge and (merged := merge_indexes(new, old, current)):
            return Verdict("merged", draft.make(now, merged))
    return None


def _blocker(
    draft: Draft, git_dir: str, changes: Mapping[str, Change], verdicts: dict[str, Verdict], is_going: bool
) -> Verdict | None:
    if os.path.exists(git_dir + "/index.lock") and "index.lock" not in changes:
        return kept(units.GIT_AT_WORK())
    for name in sorted(verdicts, key=lambda name: role_of(name) != "ref"):
        verdict = verdicts[name]
        if verdict.result == "kept":
            is_ref = role_of(name) == "ref" or name.endswith("HEAD")
            since = (units.REF_MOVED if is_ref else units.GIT_FILE_CHANGED)(name=name)
            return verdict._replace(reason=since) if verdict.remedy == "all" else verdict
        if verdict.result == "unsaved" and role_of(name) not in ("object", "incidental"):
            return verdict._replace(reason=units.MEMBER_FALLS_SHORT(name=name, why=verdict.reason))
    if is_going and (newer := next((n for n in _names(draft, git_dir, "") if n not in changes), None)):
        return kept(units.GIT_FILE_NEWER(name=newer))
    return None


def _taken_up_since(
    draft: Draft, git_dir: str, verdicts: dict[str, Verdict], snapshot: Callable[[], dict[str, State]]
) -> str | None:
    """The branch that the command made and the user has switched to. Removing it would leave HEAD on nothing."""
    path, branch = git_dir + "/HEAD", branch_of(read_git_file(git_dir, "HEAD"))
    if branch is None or "HEAD" in verdicts or verdicts.get(branch, UNCHANGED).result != "removed":
        return None
    then = snapshot().get(path)
    return branch if then and not same_content(draft.state(path, then), then) else None


def _names(draft: Draft, git_dir: str, folder: str) -> list[str]:
    """The files of a git directory that mean something."""
    names = []
    with suppress(OSError):
        for path in draft.children(f"{git_dir}/{folder}".rstrip("/")):
            name = path[len(git_dir) + 1 :]
            if is_folder(draft.state(path)):
                names += _names(draft, git_dir, name)
            elif role_of(name) not in ("incidental", "index"):
                names.append(name)
    return names


def _would_dangle(draft: Draft, git_dir: str, verdicts: dict[str, Verdict]) -> bool:
    """Whether a later `git gc` has dropped what a restored ref, stash or index entry points at."""
    objects = git_dir + "/objects/"
    if not os.path.isdir(objects) or any(goal and path.startswith(objects) for path, goal in draft.goals.items()):
        return False
    goals = {name: v.goal for name, v in verdicts.items() if v.acts and v.goal and v.goal.kind == "file"}
    if any(role_of(name) == "object" for name in goals):
        return False
    needed: set[bytes] = set()
    for name, goal in goals.items():
        path = f"{git_dir}/{name}"
        with suppress(MissingCopy):
            if role_of(name) == "index":
                present = draft.state(path, goal)
                needed |= blob_ids(draft.read(path, goal)) - blob_ids(draft.read(path, present) if present else b"")
            elif role_of(name) == "ref" or os.path.basename(name) in ("HEAD", "MERGE_HEAD"):
                needed.update(draft.read(path, goal).split())
            elif name == "logs/refs/stash":
                needed.update(line[41:81] for line in draft.read(path, goal).splitlines())
    return bool(needed) and lacks_objects(git_dir, needed)


def _returning_objects(draft: Draft, git_dir: str, snapshot: dict[str, State]) -> dict[str, Verdict]:
    return {
        inside[1]: Verdict("restored", state)
        for path, state in snapshot.items()
        if (inside := split_git_path(path)) and inside[0] == git_dir and role_of(inside[1]) == "object"
        if state.content and not state.gap and draft.state(path) is None and draft.has_copy(path, state)
    }


def unpack_removed_refs(draft: Draft) -> None:
    """A ref that is to go must leave `packed-refs` too."""
    removed: dict[str, set[str]] = {}
    for path, goal in draft.goals.items():
        inside = split_git_path(path) if goal is None or is_folder(goal) else None
        if inside and inside[1] in draft.packed_refs(inside[0]):
            removed.setdefault(inside[0], set()).add(inside[1])
    for git_dir, names in removed.items():
        path = git_dir + "/packed-refs"
        if path not in draft.goals and (state := draft.state(path, State("file"))):
            draft.plan(path, draft.make(state, without_packed(draft.read(path, state), names)))
