"""Undo for shell commands."""
