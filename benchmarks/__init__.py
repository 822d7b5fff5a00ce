"""Measurements of accuracy, speed and memory, beside other AutoML systems. Not part of the wheel."""
