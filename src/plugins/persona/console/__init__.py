"""The console: a door in the browser. Its pages are imported at the first request."""
