"""Two Markdown files become a character that talks on QQ."""
