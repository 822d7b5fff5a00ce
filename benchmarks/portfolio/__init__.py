"""Learns the portfolio from saved out-of-fold predictions. It never reads a test split."""
