"""Why a restore keeps something, or brings it back all but a detail."""

from shellguard.model.remark import Phrase

EDITED = Phrase("edited-since", "edited since")
IN_CONFLICT = Phrase("in-conflict", "edited since, in conflict")
DELETED = Phrase("deleted-since", "deleted since")
MADE_AGAIN = Phrase("made-again-since", "made again since")
REPLACED = Phrase("replaced-since", "replaced since")
ATTRIBUTE_CHANGED = Phrase("attribute-changed-since", "its {attribute} changed again since")
SEEN_LATE = Phrase("seen-late", "what the command left was not seen in time, and it may have been changed since")
AUTHOR_UNSURE = Phrase("author-unsure", "changed while the command ran, perhaps by someone else")
OPEN_FOR_WRITING = Phrase("open-for-writing", "{writer} has it open for writing")
UNREADABLE = Phrase("unreadable", "it cannot be read")
FOLDER_FILLED = Phrase("folder-filled", "it is a folder that holds other files now")
NO_LONGER_A_FOLDER = Phrase("no-longer-a-folder", "{path} is now a {kind}, not a folder")
SAME_FILE = Phrase("same-file", "this disk ignores case, and takes it for {path}")

# `gap` is a key of GAP_REASONS, and `why` its words.
NEVER_SAVED = Phrase("never-saved", "{why}")
COPY_MISSING = Phrase("copy-missing", "its saved copy is missing or damaged (see shellguard check)")
COPY_UNREADABLE = Phrase("copy-unreadable", "{why}")
PRESENT_UNSAVED = Phrase("present-unsaved", "what it holds now cannot be saved first: {why}")
SPECIAL_UNSAVED = Phrase("special-unsaved", "a {kind} cannot be saved first")
OVERTAKEN = Phrase("overtaken", "it changed during the restore")
UNWRITABLE = Phrase("unwritable", "it could not be written ({why})")

STALE_WRITER = Phrase("stale-writer", "restart {writer}, which still writes to the deleted file")
LINK_UNREACHED = Phrase("link-unreached", "the file that it was linked to could not be reached, and stays changed")
OWNER_NOT_SET = Phrase("owner-not-set", "its owner could not be set to {uid}:{gid}")
XATTRS_NOT_SET = Phrase("xattrs-not-set", "its extended attributes could not all be set")
ALL_THAT_IS_LEFT = Phrase("all-that-is-left", "it may be all that is left of {path}, which is not back")
