"""Kinds of problem that are thin layers over the same search."""
