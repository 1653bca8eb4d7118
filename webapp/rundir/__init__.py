"""The private data directory of a run: its layout, its job and its event file.

Every process shares this package, so it imports only the standard library.
"""
