"""The site, its timeline, the dispatch table and its economics."""
