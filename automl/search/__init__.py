"""Decides what to try, runs it on the workers, and keeps the results."""
