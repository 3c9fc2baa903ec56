"""The statements of Tatti's paper on swap search for k-means, as functions to run. See docs/guarantees.md."""

from foci.theory.angle import hull_angle
from foci.theory.candidates import centroid_candidates
from foci.theory.stability import is_stable
from foci.theory.tatti import swap_factor, tight_example

__all__ = ["centroid_candidates", "hull_angle", "is_stable", "swap_factor", "tight_example"]
