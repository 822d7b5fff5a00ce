"""Builds the ensemble from saved out-of-fold predictions, and estimates its score."""
