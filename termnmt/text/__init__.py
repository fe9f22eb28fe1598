"""Reading and writing files: lines, tables and parallel text. Imports no torch."""
