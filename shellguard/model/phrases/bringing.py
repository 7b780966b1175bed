"""Why `restore` leaves a repository or a database alone."""

from shellguard.model.remark import Phrase

STILL_THERE = Phrase(
    "still-there", "it is there now, and two states of it must not be mixed; restore the older one elsewhere, with --to"
)
NO_WHOLE_COPY = Phrase("no-whole-copy", "there is no sound copy of all of it from that time")
ONLY_WHOLE = Phrase("only-whole", "it comes back only as a whole")
