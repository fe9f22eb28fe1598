"""Whole jobs made of training, translation and evaluation."""
