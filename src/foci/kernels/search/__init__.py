"""The inner loops of the local searches."""
