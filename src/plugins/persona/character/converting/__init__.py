"""What cards and relics share on their way to becoming a character's files."""
