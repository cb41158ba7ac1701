"""`python bot.py` is `qq-persona run`, from this checkout's own source."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "src" / "plugins"))

from persona.cli import main

if __name__ == "__main__":
    main(["run", *sys.argv[1:]])
