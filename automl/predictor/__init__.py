"""The fitted result and its file format. Imports neither Ray nor Optuna."""
