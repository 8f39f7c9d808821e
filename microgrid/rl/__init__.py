"""The Gymnasium environment and the learners. Only this package imports torch."""
