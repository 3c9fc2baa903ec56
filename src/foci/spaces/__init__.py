"""What distance is, and which axioms it has."""
