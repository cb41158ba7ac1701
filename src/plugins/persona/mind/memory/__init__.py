"""What the character remembers, and how it finds that again."""
