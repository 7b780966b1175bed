"""Files, folders and links: how each is read, saved, judged and put back."""
