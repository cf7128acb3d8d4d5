"""The public corpora that loregym knows by name: one module each, listed in `table.py`."""
