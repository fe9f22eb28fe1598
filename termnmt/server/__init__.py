"""The HTTP server behind `termnmt serve`. Needs the extra `serve`."""
