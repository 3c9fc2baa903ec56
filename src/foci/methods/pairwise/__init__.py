"""The objectives without centres."""
