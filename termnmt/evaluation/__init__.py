"""Scores and checks for any system's output. Imports no torch."""
