"""What to build at a site, how to run it, and what a kWh will cost."""
