"""What the guard says before and after a command."""

from shellguard.model.remark import Phrase

BAD_SETTING = Phrase("bad-setting", "{problem}", once=True)
STORE_NOTICE = Phrase("store-notice", "{notice}", once=True)
WELCOME = Phrase(
    "welcome",
    "copies of what commands destroy, secrets included, are kept in {store} (see shellguard status)",
    "note",
)

EFFECT = Phrase("effect", "cannot be undone: {effect}")
NOT_SAVED = Phrase("not-saved", "not saved: {path} ({reason})")
MORE_NOT_SAVED = Phrase("more-not-saved", "not saved: {paths}")
WITHOUT_UNDO = Phrase("without-undo", "running without undo: {cause}")
NEVER_SNAPSHOTTED = Phrase(
    "never-snapshotted", "{root} is never snapshotted whole, so only paths that are named can be undone", once=True
)
PARTIAL_SNAPSHOT = Phrase("partial-snapshot", "partial snapshot: {paths} left out ({reason})", once=True)
# These do not hold for a command whose every change is seen.
ABOUT_SNAPSHOTS = (NEVER_SNAPSHOTTED, PARTIAL_SNAPSHOT)

INSIDE_DEEP = Phrase(
    "inside-deep", "this runs inside a --deep command, so it can be undone only together with that command", once=True
)
DEEP_NOT_HERE = Phrase(
    "deep-not-here",
    "the deep setting does not apply to commands started this way; to trace one, use shellguard run --deep",
    once=True,
)
DEEP_BREAKS_SUDO = Phrase(
    "deep-breaks-sudo",
    "running without --deep, because sudo and its like would lose their rights; "
    "the workspace snapshot and the shims still apply",
)
INNER_REFUSAL = Phrase("inner-refusal", "refused inside this command, and so not run: {command} ({cause})")

STORE_GONE = Phrase("store-gone", "the store is gone, so this command cannot be undone")
NOT_RECORDED = Phrase("not-recorded", "what the command changed is not recorded yet: {cause}")
HINT = Phrase("hint", "{hint}")
CHANGED_UNSAVED = Phrase("changed-unsaved", "changed, but not saved: {path} ({reason})")
SAVED = Phrase("saved", "saved {what}; to take it back: shellguard undo {id}", "note")
EMPTIED = Phrase("emptied", "{what} now empty; to take that back: shellguard undo {undo}")
EDITED = Phrase("edited", "to take it back: shellguard undo {id}", "note")
GONE_REBUILDABLE = Phrase(
    "gone-rebuildable", "{path} is gone and was not saved, because it can be rebuilt: {hint}", "note"
)
STILL_HELD = Phrase(
    "still-held", "{size} is not free yet, because it is kept for undo; to free it: shellguard forget {id}", "note"
)
HELD_OVER_CAP = STILL_HELD._replace(code="held-over-cap", level="warning")
HELD_ON_FULL_DISK = Phrase("held-on-full-disk", f"the disk is nearly full, and {STILL_HELD.template}")
NOT_PUT_BACK = Phrase("not-put-back", "{shortfall}")
