"""Glossaries, matching, alignment, markup and the final check. Imports no torch."""
