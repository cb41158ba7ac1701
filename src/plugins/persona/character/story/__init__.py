"""A novel: its text, chapters and people, and what may be kept of it."""
