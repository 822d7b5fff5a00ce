"""Forecasting as a table: a row per series, origin and step ahead, searched like any other."""
