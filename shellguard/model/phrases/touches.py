"""What is said of the calls that the preload library reports."""

from shellguard.model.remark import Phrase

CHANGE_REFUSED = Phrase("change-refused", "{program} was stopped from changing {path}: {cause}")
LOSS_HINT = Phrase(
    "loss-hint", "to allow that, without undo: shellguard run --unprotected ..., or SHELLGUARD_ON_LOSS=warn"
)
STORE_PROTECTED = Phrase("store-protected", "{program} was stopped from changing {path}: undo needs the store intact")
PARTLY_UNSEEN = Phrase(
    "partly-unseen",
    "part of this command could not be followed, and no snapshot covers {path} ({reason}), "
    "so some of its changes there may be missing from the log",
    once=True,
)
