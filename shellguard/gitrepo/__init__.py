"""Reads the user's git repositories, without the git program."""
