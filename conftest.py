"""Settings that must be in place before any test imports a library."""

import os

# Tests run side by side, and BLAS threads that wait for a busy core make them a hundred times slower.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
# Tests import ONNX Runtime themselves, which would otherwise report its use over the network.
os.environ.update(ORT_DISABLE_TELEMETRY="1")
