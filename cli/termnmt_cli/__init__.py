"""The termnmt command: the only code that prints or exits."""
