"""SQL databases, saved as tables and definitions, and taken back row by row. One merge serves all engines."""

# The part that tells how much the server has been used. No item has such a name.
TRAFFIC = "traffic"
