"""What a call returns, and how it is saved."""
