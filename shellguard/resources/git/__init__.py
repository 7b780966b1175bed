"""A git directory, compared and restored by what it means."""
