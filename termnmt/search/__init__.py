"""Constrained beam search over token ids. Imports no model."""
