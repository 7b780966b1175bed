"""Checkpoints become steps, and steps are carried out."""
