"""Downloading, describing and splitting parallel text. Imports no torch."""
