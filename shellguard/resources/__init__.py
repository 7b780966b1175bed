"""The kinds of thing that can be saved and taken back."""
