"""The bookkeeping of Lloyd's iteration, and its integer screens."""
