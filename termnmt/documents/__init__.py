"""Documents: units of text are read out of a file, and their translations are spliced back into it."""
