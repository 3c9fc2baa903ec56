"""From a witness to a lower bound. This code is trusted, and never imports a search."""
