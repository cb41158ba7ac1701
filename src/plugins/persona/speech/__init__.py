"""How a reply comes out: markers, clean-up, bubbles, lint and pace."""
