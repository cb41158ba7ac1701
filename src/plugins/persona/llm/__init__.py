"""Calling a language model: providers, streaming, retries and fallback."""
