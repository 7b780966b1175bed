"""Renames: they save no bytes, and are taken back as one move that carries later edits along."""
