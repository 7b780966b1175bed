"""What any part may need of the machine: paths, processes and text. The thin client imports some of it."""
