"""The timeline in a browser. It needs the `ui` extra."""
