"""The searches for witnesses. No bound rests on this code being right."""
