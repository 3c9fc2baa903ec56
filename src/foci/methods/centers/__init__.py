"""The best centre of one cluster, under each objective."""
