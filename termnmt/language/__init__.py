"""Words, sentences, numbers and language codes. Imports no torch."""
