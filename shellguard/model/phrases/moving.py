"""What a restore says of a move."""

from shellguard.model.remark import Phrase

MOVED_FROM = Phrase("moved-from", "moved here from {path}")
MOVED_TO = Phrase("moved-to", "moved to {path}")

NAME_TAKEN = Phrase("name-taken", "{new} cannot move back, because something else is at {old} now")
GONE = Phrase("moved-and-gone", "it was only moved, so there is no copy, and it is no longer at {path}")
HAS_LOG = Phrase("moved-database-has-log", "moving it back would part it from its log, {path}")
ONE_END_KEPT = Phrase("one-end-kept", "it was moved from another filesystem, and {path} has to stay ({why})")
FAILED = Phrase("move-failed", "it could not be moved ({why})")
