"""What goes wrong with things that are not files."""

from shellguard.model.remark import Phrase

SERVICE_NOT_SAVED = Phrase("service-not-saved", "not saved: the {title} {address} ({why})")
SERVICE_UNREACHABLE = Phrase("service-unreachable", "{why}")
