"""Fuzz one of the project's parsers. It needs `pip install atheris`.

python -m benchmarks.fuzz TARGET [SECONDS]

It goes on after a fault, and prints the first input that showed each, so one run finds them all.
"""

import sys
import tempfile
import traceback
from pathlib import Path

import atheris
from loguru import logger

with atheris.instrument_imports(include=["persona"]):
    import persona
    from benchmarks.fuzz.mutator import mutate, words_in
    from benchmarks.fuzz.targets import TARGETS
    from persona.core.errors import PersonaError

LONGEST_INPUT, SLOW_SECONDS = 4096, 10


def main(name, seconds="60"):
    target, root, seen = TARGETS[name], Path(persona.__file__).parent, set()
    words = words_in(file for source in target.sources for file in root.glob(f"{source}.py"))

    def check(data):
        try:
            target.check(data)
        except PersonaError:
            pass
        except Exception as error:  # noqa: BLE001
            frame = traceback.extract_tb(error.__traceback__)[-1]
            if (kind := (type(error), frame.filename, frame.lineno)) not in seen:
                seen.add(kind)
                shown = data.decode(errors="backslashreplace")
                print(f"FAULT {shown!r}\n{traceback.format_exc(-3)}", flush=True)

    def mutator(data, size, seed):
        return ((seed % 5 and mutate(data, words, seed)) or atheris.Mutate(data, size))[:size]

    logger.remove()
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(target.seeds):
            Path(corpus, str(number)).write_bytes(seed.encode() if isinstance(seed, str) else seed)
        limits = [f"-max_total_time={seconds}", f"-timeout={SLOW_SECONDS}", "-len_control=0"]
        arguments = [name, corpus, f"-max_len={LONGEST_INPUT}", "-seed=1", *limits]
        atheris.Setup(arguments, check, custom_mutator=mutator)
        atheris.Fuzz()


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        sys.exit(f"{__doc__}\nTargets: {', '.join(TARGETS)}")
    main(*sys.argv[1:])
