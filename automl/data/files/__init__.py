"""Reads and writes tables as files: CSV and TSV, Parquet, Excel and JSON Lines."""
