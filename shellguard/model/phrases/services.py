"""What is said of things that are not files."""

from shellguard.model.remark import Phrase

SERVICE_NOT_SAVED = Phrase("service-not-saved", "not saved: {name} ({why})")
SERVICE_SAVED = Phrase("service-saved", "saved {what}; to take it back: shellguard undo {id} --effects", "note")
SERVICE_UNREACHABLE = Phrase("service-unreachable", "{why}")
