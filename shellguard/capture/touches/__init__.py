"""Saves each path just before a running command first changes it."""
