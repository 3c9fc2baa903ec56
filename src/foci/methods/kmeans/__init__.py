"""The default for k-means with free centres. Read `plan`, which chooses the stages, and `default`, which runs them.

`relocation` is the local search, on the clusters of `hartigan`. `searches` runs one or two. `micro_clusters` and
`regions` make smaller problems, and `splitting` finds what those have missed. Every tuned number is in `tuning`, and
`cost_model` counts work.
"""
