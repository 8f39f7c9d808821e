"""Plots, the HTML page and spreadsheet exports."""
