"""The routes, in one module for each part of a protocol."""
