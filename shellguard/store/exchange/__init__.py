"""Checkpoints on their way to another store."""
