"""Reading the command's files, and writing its tables."""
