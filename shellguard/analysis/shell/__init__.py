"""Follows a line as the shell would, along every path that it may take, and runs none of it.

Like the rules, the larger forms that most lines lack (loops, `${…}`, arithmetic, braces, globs) load when they are met.
"""
