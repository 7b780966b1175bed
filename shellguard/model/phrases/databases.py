"""Why a part of a database is kept."""

from shellguard.model.remark import Phrase

ROWS_IN_CONFLICT = Phrase("rows-in-conflict", "{rows} written since, in conflict")
ROWS_UNSURE = Phrase("rows-unsure", "{rows} written while the command ran, perhaps by another client")
ROWS_BREAK_KEYS = Phrase("rows-break-keys", "taking back {rows} would break a unique or foreign key")
DEFINITION_CHANGED = Phrase("definition-changed", "its definition has changed since")
NEW_COLUMN_USED = Phrase("new-column-used", "the column {column} has been written since")
NEEDED_BY = Phrase("needed-by", "the {name} needs it")
NEEDS_MISSING = Phrase("needs-missing", "it needs the {name}, which is gone")
GOES_WITH = Phrase("goes-with", "it belongs to the {name}, which is kept")
