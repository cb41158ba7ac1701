"""What a library of 5,000 stickers costs: python benchmarks/sticker_speed.py"""

import os
import tempfile
from pathlib import Path
from random import Random
from timeit import timeit

from persona.core.home import Home
from persona.speech.stickers import Stickers, add_starter_stickers


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "stickers"
        add_starter_stickers(folder)
        starters = sorted(folder.iterdir())
        for number in range(5000):
            source = starters[number % len(starters)]
            path = folder / source.stem / f"{number:032x}.png"
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(source.read_bytes())
        for path in (folder, *folder.iterdir()):
            os.utime(path, (0, 0))  # a folder that has only just changed is listed again
        stickers = Stickers(Home(Path(scratch)), folder, Random(0))

        def report(what, action, times):
            print(f"{what}: {timeit(action, number=times) / times * 1000:.2f} ms")

        report("first reading", stickers.meanings, 1)
        report("each turn", stickers.meanings, 200)
        report("a pick", lambda: stickers.pick("高兴", []), 50)
        starters[0].unlink()
        report("after a change", stickers.meanings, 1)


if __name__ == "__main__":
    main()
