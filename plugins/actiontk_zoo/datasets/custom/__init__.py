"""A user's own clips, in a folder or a list."""
