"""Times foci beside its peers. Run `python -m benchmarks --help` in the root of a checkout."""
