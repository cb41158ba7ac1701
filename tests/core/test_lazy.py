import gc
import pkgutil
from importlib import import_module

import persona
from persona.core.lazy import lazy_pattern


def test_every_lazy_pattern_compiles():
    for module in pkgutil.walk_packages(persona.__path__, "persona."):
        if module.name.split(".")[1] in ("core", "character", "mind", "speech", "operations"):
            import_module(module.name)
    lazy = type(lazy_pattern(""))
    patterns = [each for each in gc.get_objects() if type(each) is lazy]
    assert len(patterns) > 50
    assert all(pattern.groups >= 0 for pattern in patterns)
