"""The inner loops of the lower bounds."""
