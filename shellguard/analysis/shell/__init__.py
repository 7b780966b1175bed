"""Follows a line as the shell would, along every path that it may take, and runs none of it."""
