"""`Exact` and `PTAS`: searches that prove their answer."""
