"""Neural networks behind the interface that search uses."""
