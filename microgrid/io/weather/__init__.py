"""Weather files in, PV and wind output out. `microgrid.io.generation` is the way in."""
