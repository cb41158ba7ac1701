"""Words that a pattern cannot match without, so that it can be indexed like a plain key."""

from collections.abc import Iterator

from persona.character.lore.javascript import Source, tokens

_OPTIONAL = ("?", "*", "{0")
_SYNTAX = frozenset(".^$|?*+(){}[]\\")


def clues(source: Source) -> frozenset[str]:
    """Every match holds one of these, in some case. Empty if no such words are known.

    The pattern must be valid.
    """
    try:
        return _alternatives(iter(tokens(source.body)))
    except RecursionError:
        return frozenset()


def _alternatives(rest: Iterator[str]) -> frozenset[str]:
    """Reads up to the end of the group."""
    branches: list[list[str | frozenset[str]]] = [[]]
    for token in rest:
        atoms = branches[-1]
        if token == ")":
            break
        if token == "|":
            branches.append([])
        elif token.startswith("("):
            inner = _alternatives(rest)
            atoms.append(inner if token in ("(", "(?:") else frozenset())
        elif token.startswith(_OPTIONAL):
            atoms[-1:] = [frozenset()]
        elif token in ("[", "[^"):
            next((each for each in rest if each.endswith("]") and each[0] != "\\"), None)
            atoms.append(frozenset())
        else:
            atoms.append(_literal(token) or frozenset())
    best = [_most_telling(atoms) for atoms in branches]
    return frozenset().union(*best) if all(best) else frozenset()


def _literal(token: str) -> str:
    if len(token) == 2 and token[0] == "\\" and not token[1].isalnum():
        return token[1]
    return token if len(token) == 1 and token not in _SYNTAX else ""


def _most_telling(atoms: list[str | frozenset[str]]) -> frozenset[str]:
    """An atom is a character, or the clues of something that is not one."""
    choices, run = [], ""
    for atom in (*atoms, frozenset[str]()):
        if isinstance(atom, str):
            run += atom
        else:
            choices += [atom, frozenset([run.lower()] if run else ())]
            run = ""
    return max(choices, key=lambda words: min(map(len, words), default=0))
