"""Finds saved versions by name, content or time, and brings them back."""
