"""The public functions: check the arguments, run a method, assemble the result."""
