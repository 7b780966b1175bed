"""Which branch a work tree is on, however git keeps its refs."""

import os
from collections.abc import Callable

from shellguard.gitrepo.refs import branch_of, read_git_file

# Gives the content of the file at a path, or None.
Reader = Callable[[str], bytes | None]

# What the file HEAD says where the real one is in a reftable.
_PLACEHOLDER = "refs/heads/.invalid"


def checked_out(git_dir: str, read: Reader = lambda path: read_git_file(*os.path.split(path))) -> str | None:
    """The full name of the branch. None if HEAD is detached, or cannot be read."""
    if (branch := branch_of(read(f"{git_dir}/HEAD"))) != _PLACEHOLDER:
        return branch
    from shellguard.gitrepo.reftable import TABLE_LIST, read_refs

    names = os.fsdecode(read(f"{git_dir}/reftable/{TABLE_LIST}") or b"").split()
    try:
        return branch_of(read_refs(read(f"{git_dir}/reftable/{name}") or b"" for name in names).get("HEAD"))
    except ValueError:
        return None
