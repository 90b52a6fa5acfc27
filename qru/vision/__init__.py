"""From an upright photo to boxes and one feature vector per box."""

import os

# ONNX Runtime reports usage to its maker unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
