"""What the git commands that do more than read may change."""

import os
from collections.abc import Callable

from shellguard.analysis import places
from shellguard.analysis.call import Unknown, could_be_flag, part_of
from shellguard.analysis.findings import canonical
from shellguard.analysis.rules.git.configuring import configure
from shellguard.analysis.rules.git.harmless import DRY_RUNS
from shellguard.analysis.rules.git.invocation import Git, has_option
from shellguard.analysis.rules.git.sending import push, send_email
from shellguard.analysis.rules.git.untracked import scopes, untracked
from shellguard.gitrepo.config import read_text
from shellguard.gitrepo.index import tracked_paths

_STATE_ONLY = """add stage commit branch tag fetch remote gc prune repack reflog update-ref symbolic-ref update-index
    notes pack-refs replace write-tree commit-tree hash-object mktree mktag fsck prune-packed commit-graph
    multi-pack-index update-server-info fast-import unpack-objects"""
_CHANGE_FILES = "switch merge pull rebase cherry-pick revert am read-tree checkout-index sparse-checkout rerere bisect"
# They change files too, through commands or tools of the user's choice.
_RUN_ANYTHING = "filter-branch filter-repo mergetool difftool lfs submodule subtree svn maintenance"
_CLONE = """-b|--branch= -o|--origin= -c|--config= -j|--jobs= -u|--upload-pack= --depth= --filter= --reference=
    --template= --reference-if-able= --separate-git-dir= --shallow-since= --shallow-exclude= --revision= --bundle-uri=
    --ref-format="""


def is_known(verb: str) -> bool:
    return verb in _SPECIAL or verb in f"{_STATE_ONLY} {_CHANGE_FILES} {_RUN_ANYTHING}".split()


def judge_verb(git: Git) -> None:
    """For a verb that `is_known`."""
    verb = git.verb
    if verb in _SPECIAL:
        _SPECIAL[verb](git)
    elif verb in _STATE_ONLY.split():
        git.changes_state()
    elif verb in _CHANGE_FILES.split():
        git.changes_files()
        if _runs_commands(git):
            git.doubt(f"git {verb} may run other commands")
    else:
        _run_anything(git)


def _runs_commands(git: Git) -> bool:
    options = git.options("-m= -X= -s=")
    if git.verb == "rebase":
        # An interactive rebase's list may hold `exec` lines, also when it is continued.
        steps = read_text(f"{git.repository.git_dir}/rebase-merge/git-rebase-todo") if git.repository else ""
        pending = any(line.startswith(("exec ", "x ")) for line in steps.split("\n"))
        return pending or has_option(options, "-x --exec -i --interactive") or any(map(could_be_flag, options.strange))
    return (git.verb == "bisect" and options.operands[:1] == ["run"]) or has_option(options, "--prefix --index-output")


def _run_anything(git: Git) -> None:
    git.changes_files()
    options = git.options("-P|--prefix= -m|--message= -b|--branch=")
    action, *rest = options.operands or [""]
    if git.verb in ("subtree", "lfs", "svn") and action in ("push", "dcommit") and not options.has("--dry-run"):
        git.call.effect("network", f"git {git.verb} {action} changes the remote repository")
    if git.verb == "submodule" and action == "foreach":
        words = git.call.args[git.call.args.index(action) + 1 :]
        line = " ".join(word for word in words if word not in ("--recursive", "--quiet"))
        for effect in git.call.elsewhere(line).effects:
            git.call.pass_on(effect)
    if git.verb == "submodule" and action == "deinit":
        for scope in scopes(git, rest) if rest else ():
            git.call.delete(scope, recursive=True)
    git.doubt(f"git {git.verb} may run other commands")


def _reset(git: Git) -> None:
    options = git.options()
    git.changes_state()
    if has_option(options, "--hard --merge --keep") or any(map(could_be_flag, options.strange)):
        git.changes_files()


def _checkout(git: Git) -> None:
    options = git.options("-s|--source= -b= -B= --orphan= -S|--staged")
    git.changes_state()
    if git.verb == "restore" and options.has("-S") and all(flag in ("-S", "-q", "-s") for flag, _ in options.flags):
        return
    git.changes_files()
    for word in options.operands:
        # Named, a file is saved whatever its size.
        if places.is_file(git.call, word):
            git.call.write(word, follow=False)


def _ignore_rules_may_change(git: Git) -> bool:
    findings = git.call.findings
    changed = any(path.endswith(("/.gitignore", "/info/exclude")) for path in findings.targets)
    return changed or (git.repository is not None and git.repository.work_tree in findings.trees)


def _clean(git: Git) -> None:
    options = git.options(DRY_RUNS["clean"][1])
    unsure = any(map(could_be_flag, options.strange))
    # A shortened `--exclude` takes the next word, which is then no path.
    shortened = any(word.startswith("--e") for word in options.strange)
    negates = any(pattern.startswith("!") for pattern in options.values("-e"))
    ignored_too = unsure or shortened or negates or options.has("-x", "-X") or _ignore_rules_may_change(git)
    folders_too = bool(options.operands) or options.has("-d", "-X")
    for path in list(
        untracked(git, [] if shortened else options.operands, ignored_too=ignored_too, folders_too=folders_too)
    ):
        git.call.delete(path, recursive=True, unlinks=True)
    git.changes_files()


def _stash(git: Git) -> None:
    options = git.options("-m|--message=")
    action = git.call.args[0] if git.call.args else "push"
    if action in ("drop", "clear", "create", "store"):
        git.changes_state()
        return
    if has_option(options, "-u --include-untracked -a --all"):
        ignored_too = has_option(options, "-a --all") or _ignore_rules_may_change(git)
        pathspecs = [] if action == "save" else options.operands[action == "push" :]
        for path in list(untracked(git, pathspecs or [":/"], ignored_too=ignored_too)):
            git.call.delete(path, recursive=True)
    git.changes_files()


def _remove(git: Git) -> None:
    options = git.options()
    git.changes_state()
    if options.has("--cached") or git.repository is None or git.repository.work_tree is None:
        return
    git.changes_files()
    # A pattern names nothing: it may match few files among many, and the tree holds them.
    within = tuple(f"{canonical(path)}/" for path in map(git.call.path, options.operands) if path)
    for name in sorted(tracked_paths(git.repository.git_dir)):
        if f"{(path := places.join(git.repository.work_tree, name))}/".startswith(within):
            git.call.delete(path, recursive=True)


def _move(git: Git) -> None:
    from shellguard.analysis.rules.copy import move_operands

    options, work_tree = git.options(), git.repository and git.repository.work_tree
    # Moving a submodule rewrites files that are not named, and so does a sparse checkout.
    if has_option(options, "--sparse") or not work_tree or places.exists(git.call, f"{work_tree}/.gitmodules"):
        git.changes_files()
    else:
        git.changes_state()
    move_operands(git.call, options)


def _apply(git: Git) -> None:
    from shellguard.analysis.rules.diffs import name_if_emptied, patched_files

    options = git.options("-p= -C= --directory= --exclude= --include= --whitespace= --build-fake-ancestor=")
    for word in options.values("--build-fake-ancestor"):
        places.replace(git.call, word)
    if any(word.startswith("--bu") for word in options.strange):
        git.doubt("git apply may write an index anywhere")
    if git.repository and options.has("--cached"):
        git.changes_state()
        return
    if git.repository:
        git.changes_files()
        if has_option(options, "--unsafe-paths"):
            git.doubt("git apply may write outside the work tree")
        return
    for source in options.operands or ["-"]:
        text = git.call.input() if source == "-" else git.call.read(source)
        for name in patched_files(git.call, text, options.value("-p") or "1"):
            word = places.join(options.value("--directory") or ".", name)
            places.make_parents(git.call, word)
            git.call.write(word, follow=False)
            name_if_emptied(git.call, word)
            if has_option(options, "--reject"):
                git.call.write(places.with_suffix(word, ".rej"), follow=False)


def _worktree(git: Git) -> None:
    git.changes_state()
    action, *words = git.options("-b= -B= --reason= --expire=").operands or [""]
    if action == "add" and words:
        _fill(git, words[0])
    elif action in ("remove", "move") and words:
        for path in _worktrees_called(git, words[0]):
            git.call.delete(path, recursive=True)
            if action == "move" and len(words) > 1:
                inside = places.is_folder(git.call, words[1])
                _fill(git, places.join(words[1], places.base_name(path)) if inside else words[1])
    elif action == "repair" or isinstance(action, Unknown):
        git.doubt("git worktree may change other work trees")


def _worktrees_called(git: Git, word: str) -> list[str]:
    """git first takes the word for the end of a worktree's path, and only then for a path."""
    listing = places.entries(git.call, f"{git.repository.common_dir}/worktrees") if git.repository else []
    pointers = (os.path.join(entry.path, read_text(f"{entry.path}/gitdir").rstrip("\n")) for entry in listing)
    paths = [path for pointer in pointers if (path := canonical(os.path.dirname(pointer))).endswith(f"/{word}")]
    return paths if len(paths) == 1 else [part_of(word, f"{word}/")]


def _fill(git: Git, folder: str) -> None:
    """A new work tree. git refuses a folder that holds anything."""
    if not places.make_folder(git.call, folder):
        held = places.entries(git.call, git.call.path(folder) or "")
        if all(places.is_target(git.call, entry.path) for entry in held):
            git.call.write(folder, recursive=True)


def _clone(git: Git) -> None:
    options = git.options(_CLONE)
    if any(map(could_be_flag, options.strange)) or options.has("-u", "-c", "--template") or len(options.operands) > 2:
        git.doubt("git clone may run other commands")
    for folder in options.values("--separate-git-dir"):
        _fill(git, folder)
    if len(options.operands) > 1:
        _fill(git, options.operands[1])
    elif options.operands:
        source = options.operands[0]
        name = source.rstrip("/").removesuffix("/.git").replace(":", "/").rpartition("/")[2]
        name = name.removesuffix(".git").removesuffix(".bundle")
        _fill(git, part_of(source, name + ".git" * has_option(options, "--bare --mirror")))


def _init(git: Git) -> None:
    call = git.call
    options = git.options("-b|--initial-branch= --template= --separate-git-dir= --object-format= --ref-format=")
    if has_option(options, "--separate-git-dir") or any(map(could_be_flag, options.strange)):
        git.doubt("git init may move the repository")
    folder = options.operands[0] if options.operands else "."
    git_dir = folder if options.has("--bare") else call.env.get("GIT_DIR") or places.join(folder, ".git")
    if places.exists(call, places.join(git_dir, "HEAD")):
        call.tree(git_dir)
    elif places.exists(call, git_dir) and not places.is_folder(call, git_dir):
        git.changes_state()
    elif not places.make_folder(call, git_dir):
        for name in ("HEAD", "config", "description", "branches", "hooks", "info", "objects", "refs"):
            call.write(places.join(git_dir, name), recursive=True)


def _format_patch(git: Git) -> None:
    options = git.options("-o|--output-directory= --output=")
    for word in options.values("--output"):
        git.call.write(word)
    places.unseen_in(git.call, options.value("-o") or ".", "the names of the patches are not known until git runs")


def _bundle(git: Git) -> None:
    words = git.options().operands
    if words[:1] != ["create"]:
        git.changes_state()
    elif words[1:2] not in ([], ["-"]):
        places.replace(git.call, words[1])


_SPECIAL: dict[str, Callable[[Git], None]] = {
    "reset": _reset,
    "checkout": _checkout,
    "restore": _checkout,
    "clean": _clean,
    "stash": _stash,
    "rm": _remove,
    "mv": _move,
    "apply": _apply,
    "worktree": _worktree,
    "clone": _clone,
    "init": _init,
    "config": configure,
    "push": push,
    "send-email": send_email,
    "imap-send": send_email,
    "format-patch": _format_patch,
    "bundle": _bundle,
}
