"""The problem to solve, and the checks that lead to it from a caller's arguments."""
