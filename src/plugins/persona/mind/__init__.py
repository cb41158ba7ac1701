"""Faculties: the parts of the mind that brief a turn and absorb its reply."""
