"""A small model-written English-Chinese corpus in the contest's layout."""
