"""From a line to its checked translation, over any engine. Imports no torch."""
