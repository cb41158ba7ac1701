"""The character's picture: cut from one that the operator gives, or drawn."""
