"""The default for k-means with free centres."""
