"""Where a command's database is, and how to log in to it. Nothing here connects."""
