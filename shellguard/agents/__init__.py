"""Plugs coding agents into the guard. `hook` runs before every tool call, so what it imports must load fast."""
