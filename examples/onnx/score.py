"""Score churn.onnx with nothing but onnxruntime and NumPy."""

import os

import numpy as np

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or the runtime sends usage events to Microsoft
import onnxruntime

session = onnxruntime.InferenceSession("churn.onnx")
joined = np.array(["2021-03-01", "2023-11-20"], "datetime64[s]")
inputs = {
    "monthly fee": np.array([95.0, np.nan]),
    "contract": np.array(["monthly", "yearly"], object),
    "joined": joined.astype(np.float64),
}
probabilities, labels = session.run(["probabilities", "label"], inputs)
for label, row in zip(labels, probabilities, strict=True):
    print(label, *(f"{probability:.6f}" for probability in row))
