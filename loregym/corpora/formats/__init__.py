"""Corpus formats: how to recognise, read and perhaps write each.

To add a format, write a module that defines a `Format` (see `format.py`; `rams.py` is a short
example), and add it to `FORMATS` in `table.py`. A plugin appends to that list.
"""
