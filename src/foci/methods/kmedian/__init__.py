"""The default for k-median, and for k-means on candidates."""
