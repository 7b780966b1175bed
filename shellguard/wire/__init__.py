"""The protocol between an entrance and the guard. docs/wire.md is the contract. The thin client imports all of this."""
