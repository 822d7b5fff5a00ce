"""Imports ONNX Runtime without its telemetry."""

import os
from typing import Any


def import_onnxruntime() -> Any:
    """Left alone, its official builds keep a device identifier on disk and send usage events to Microsoft."""
    quiet = os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1") == "1"
    import onnxruntime

    if quiet:
        onnxruntime.disable_telemetry_events()  # in case the program had imported it before
    return onnxruntime
