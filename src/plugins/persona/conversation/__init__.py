"""A turn: hear, decide, gather, prompt, ask, shape, send, remember."""
