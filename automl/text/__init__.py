"""Texts as hashed n-grams, and linear fits to them. `automl.graph.ngrams` repeats the reading in ONNX."""
