"""What a restore says of a move."""

from shellguard.model.remark import Phrase

MOVED_FROM = Phrase("moved-from", "moved here from {path}")
MOVED_TO = Phrase("moved-to", "moved to {path}")

NAME_TAKEN = Phrase("name-taken", "{new} cannot move back, because something else is at {old} now")
GONE = Phrase("moved-and-gone", "it is no longer at {path}, and a move saves no copy")
HAS_LOG = Phrase("moved-database-has-log", "moving it back would part it from its log, {path}")
HAS_OPEN_LOG = Phrase("moved-database-is-open", "moving it back would part it from its log, which {writer} has open")
ONE_END_KEPT = Phrase("one-end-kept", "it was moved from another filesystem, and {path} has to stay ({why})")
FAILED = Phrase("move-failed", "it could not be moved ({why})")
