"""What a running program is about to do to a path."""

from typing import Literal, NamedTuple

Verb = Literal[
    # Make the path, failing if it exists.
    "create",
    # It has just been made, under a name that was not known beforehand.
    "made",
    # Change the bytes of a file that exists.
    "write",
    # Either of those two.
    "put",
    # Like `put`, but only ever adding to the end.
    "append",
    # Put something else in its place, whatever is there.
    "replace",
    "unlink",
    # Take it away to another name.
    "move",
    # Give it another name, through which it may be changed later.
    "link",
    "metadata",
]


class Touch(NamedTuple):
    verb: Verb
    path: str
    # For a folder that is renamed, the place from which its contents arrive.
    source: str | None = None
    # For a move, where it goes.
    destination: str | None = None
