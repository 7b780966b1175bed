"""What is said of things that are not files."""

from shellguard.model.remark import Phrase

SERVICE_NOT_SAVED = Phrase("service-not-saved", "not saved: {name} ({why})")
SERVICE_SAVED = Phrase("service-saved", "saved {what}; to take it back: shellguard undo {id} --effects", "note")
SERVICE_UNREACHABLE = Phrase("service-unreachable", "{why}")
VOLUME_IN_USE = Phrase("volume-in-use", "the container {container} has it; remove that, then undo again")
CONNECTION_REFUSED = Phrase("connection-refused", "{program} was kept from connecting, because {cause} ({hint})")
