"""Optimal operation, sizing and robust sizing as linear programs, and their solvers."""
