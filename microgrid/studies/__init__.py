"""Sweeps, risk, sizing under a controller, and the executor they share."""
