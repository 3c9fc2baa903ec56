"""The command's files: reading each format into a space, and writing tables of results."""
