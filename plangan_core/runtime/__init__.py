"""Loads a model file and drives it to goals, with numpy and ONNX Runtime alone."""
