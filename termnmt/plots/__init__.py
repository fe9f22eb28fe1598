"""Pictures, as PNG or SVG. Needs the extra `plot`. Imports no torch."""
