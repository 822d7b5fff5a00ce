"""Forecasting, related tables, text, clicks, ranking and ratings, each on its own data."""
