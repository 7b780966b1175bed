"""The protocol between an entrance and the guard, and its one client. docs/wire.md is the contract."""
