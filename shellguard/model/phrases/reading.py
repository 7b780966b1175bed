"""What reading a command has to say before it runs."""

from shellguard.model.remark import Phrase

SHREDDED_COPY = Phrase(
    "shredded-copy", "a copy of {path} now exists in the store; `shellguard forget {quoted}` purges it"
)
FOLDER_UNKNOWN = Phrase(
    "folder-unknown",
    "the shell's folder is not known, so outside the workspace only absolute paths can be undone",
    once=True,
)
CANNOT_SEE = Phrase("cannot-see", "not saved: whatever the command changes in {path} ({reason})")
