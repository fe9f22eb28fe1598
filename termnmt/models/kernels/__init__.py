"""Faster stand-ins for a network's operations, for translation only."""
