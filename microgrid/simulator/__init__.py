"""The compiled replay of a site under a controller."""
