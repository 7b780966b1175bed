"""Saved bytes: git objects, large copies and held links."""
