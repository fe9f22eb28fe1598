"""Hugging Face translation models, converted on loading into models of our own kind."""
