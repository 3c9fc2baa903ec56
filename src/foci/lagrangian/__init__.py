"""The subgradient ascent on Lagrange multipliers, which searches and certificates share."""
