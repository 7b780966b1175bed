"""A repository's state is taken back as a whole or not at all."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress

from shellguard.errors import MissingCopy
from shellguard.gitrepo.index import IndexReader
from shellguard.gitrepo.layout import role_of
from shellguard.gitrepo.refs import parse_packed, read_git_file, without_packed
from shellguard.model.phrases import units
from shellguard.resources.base import UnitCase, name_in
from shellguard.resources.files.draft import Draft
from shellguard.resources.files.verdicts import UNCHANGED, Options, Verdict, judge, kept
from shellguard.resources.git.checkouts import new_pointers, taken_up_since
from shellguard.resources.git.meaning import by_name, is_new, ref_state
from shellguard.resources.git.soundness import keep_boundary, keep_from_dangling
from shellguard.resources.git.stacks import judge_stack, stacks
from shellguard.store.records import Change
from shellguard.store.state import State, is_folder, same_content
from shellguard.system.paths import parents


def judge_repository(case: UnitCase) -> dict[str, Verdict]:
    git_dir, draft, options = case.root, case.draft, case.options
    changes, is_going = by_name(git_dir, case.changes), is_new(git_dir, case.changes)
    _show_packed_refs(draft, git_dir, changes)
    verdicts = {name: _judge_one(draft, name, change, options, is_going) for name, change in changes.items()}
    if "shallow" in changes and not is_going:
        verdicts["shallow"] = keep_boundary(case, changes["shallow"], verdicts["shallow"])
    stacked, blocker = _restack(case, verdicts)
    if not blocker and not options.all:
        blocker = _blocker(draft, git_dir, changes, verdicts, is_going)
    if not blocker and not options.all and (branch := taken_up_since(case, verdicts, stacked)):
        blocker = kept(units.BRANCH_TAKEN_UP(name=branch))
    if blocker := blocker or keep_from_dangling(case, verdicts, (value for _, value in stacked if value)):
        return _kept_whole(case, verdicts, blocker)
    own = {git_dir: judge(draft, case.changes[git_dir], options, {})} if git_dir in case.changes else {}
    return {f"{git_dir}/{name}": verdict for name, verdict in verdicts.items()} | own


def _kept_whole(case: UnitCase, verdicts: Mapping[str, Verdict], blocker: Verdict) -> dict[str, Verdict]:
    """Objects never change, so putting them back harms nothing, and `git fsck --lost-found` can find them."""
    objects = {name: v for name, v in verdicts.items() if name.startswith("objects") and v.result == "restored"}
    pointers = dict.fromkeys(new_pointers(case), kept(units.PARTNER_KEPT(path=case.root), blocker.remedy))
    return {f"{case.root}/{name}": verdict for name, verdict in objects.items()} | {case.root: blocker} | pointers


def _restack(case: UnitCase, verdicts: dict[str, Verdict]) -> tuple[list[tuple[str, bytes | None]], Verdict | None]:
    """Revise the verdicts on reftables. Gives their refs with the values that they go back to, and why they cannot."""
    values: list[tuple[str, bytes | None]] = []
    for folder in stacks(case.changes):
        stack = judge_stack(case, folder)
        values += stack.wanted.items()
        for path, verdict in (stack.verdicts or {}).items():
            if verdict.falls_short:
                return values, verdict
            verdicts[name_in(case.root, path)] = verdict
    return values, None


def _show_packed_refs(draft: Draft, git_dir: str, names: Iterable[str]) -> None:
    """The refs in question, and those that could stand in their way, count as loose files however git keeps them."""
    refs = {ref for name in names if role_of(name) == "ref" for ref in (name, *parents(name))}
    packed = parse_packed(read_git_file(git_dir, "packed-refs") or b"") if refs else {}
    for name in refs & packed.keys():
        draft.assume(f"{git_dir}/{name}", draft.make(ref_state(None, git_dir, packed[name]), packed[name]))


def _judge_one(draft: Draft, name: str, change: Change, options: Options, is_going: bool) -> Verdict:
    path, before, after = change[:3]
    if before is None and not is_going and name.startswith("objects"):
        # Later commits may need any object.
        return UNCHANGED
    if change.author == "witness":
        stands = options.all or same_content(draft.state(path, after), after)
        return UNCHANGED if stands else kept(units.REF_MOVED(name=name))
    if role_of(name) == "object" and before and after is None and draft.state(path):
        return UNCHANGED
    verdict = judge(draft, change, options._replace(merge=options.merge and name == "config"), {})
    return _on_second_thought(draft, name, change, options, verdict) if verdict.result == "kept" else verdict


def _on_second_thought(draft: Draft, name: str, change: Change, options: Options, verdict: Verdict) -> Verdict:
    """What would be kept as a file may be no conflict by its meaning."""
    if role_of(name) == "index" and verdict.remedy == "all" and change.author != "late":
        return _judge_index(draft, change, options) or verdict
    is_minor = role_of(name) == "incidental" or all(state is None or is_folder(state) for state in change[1:3])
    return UNCHANGED if is_minor else verdict


def _judge_index(draft: Draft, change: Change, options: Options) -> Verdict | None:
    path, before, after = change[:3]
    now = draft.state(path, before, after)
    if now is None or now.kind != "file":
        return None
    reader = IndexReader(os.path.dirname(path))
    with suppress(MissingCopy):
        old, new, current = (draft.read_whole(path, state) if state else b"" for state in (before, after, now))
        if before and reader.same_entries(current, old):
            return UNCHANGED
        if after and reader.same_entries(current, new):
            return Verdict("restored", before) if before else Verdict("removed")
        if before and after and options.merge and (merged := reader.merge(new, old, current)):
            return Verdict("merged", draft.make(now, merged))
    return None


def _blocker(
    draft: Draft, git_dir: str, changes: Mapping[str, Change], verdicts: dict[str, Verdict], is_going: bool
) -> Verdict | None:
    locks = {"index.lock", *(f"{name}.lock" for name in changes if role_of(name) == "index")}
    if any(os.path.exists(f"{git_dir}/{name}") for name in locks - changes.keys()):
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


def unpack_removed_refs(draft: Draft, git_dir: str) -> None:
    """A ref that is to go must leave `packed-refs` too."""
    path, refs = git_dir + "/packed-refs", git_dir + "/refs/"
    going = (ref for ref, goal in draft.goals.items() if ref.startswith(refs) and (goal is None or is_folder(goal)))
    names = {name_in(git_dir, ref) for ref in going}
    if names and path not in draft.goals and (state := draft.state(path, State("file"))):
        data = draft.read_whole(path, state)
        if not names.isdisjoint(parse_packed(data)):
            draft.plan(path, draft.make(state, without_packed(data, names)))
