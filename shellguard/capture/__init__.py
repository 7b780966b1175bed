"""Reads the state of paths before and after a command."""
