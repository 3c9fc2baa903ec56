"""The searches for witnesses of Euclidean k-means with free centres."""
