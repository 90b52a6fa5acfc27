"""From an upright photo to boxes and one feature vector per box."""
