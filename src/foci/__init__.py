"""Centre-based clustering: k-center, k-median and k-means on any distance."""
