"""Site files, series, weather and data sets."""
