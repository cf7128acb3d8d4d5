"""Spares each Python process of the tests most of its garbage collection.

Python runs this at start-up, since conftest.py puts its folder on PYTHONPATH. With the default
settings, a third of the time to import torch and exit goes into searching its objects for cycles.
"""

import atexit
import gc

gc.set_threshold(50_000)
atexit.register(gc.freeze)
