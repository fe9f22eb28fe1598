"""Translation memories: the index and the look-up. Imports no torch."""
