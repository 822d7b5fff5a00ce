"""Files larger than memory: most families search a sample, and the online ones learn from every row."""
