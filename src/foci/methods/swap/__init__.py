"""Local search by swaps of at most p centres."""
