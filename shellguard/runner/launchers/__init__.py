"""The ways to start a guarded command."""
