"""Lower bounds for Euclidean k-means with free centres: `search` finds a witness, and `check` says what it proves."""

from foci.certificates.free_means.checker import Witness, check
from foci.certificates.free_means.planner import search
from foci.certificates.free_means.rows import Rows

__all__ = ["Rows", "Witness", "check", "search"]
