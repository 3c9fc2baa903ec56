"""The default for k-center, and for covers within a radius."""
