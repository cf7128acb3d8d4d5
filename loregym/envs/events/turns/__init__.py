"""The turns of extraction in text. One reply answers a run of the process's passes.

A turn takes what is legal from the passes' own menus, and never sees the gold annotations.
"""
