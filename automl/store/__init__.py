"""The run folder. Only the driver writes it; anyone may read it at any time."""
