"""From whatever a caller holds to checked arrays and names."""
