"""The protocol between an entrance and the guard. See docs/architecture.md. The thin client imports all of this."""
