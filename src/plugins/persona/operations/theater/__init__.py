"""Several characters in one chat, each with its own prompt, taking turns."""

from persona.operations.theater.theater import EXCHANGE_LINES, SCENE_LINES, Theater

__all__ = ["EXCHANGE_LINES", "SCENE_LINES", "Theater"]
