"""The .tflite file format. Nothing outside this package knows FlatBuffers."""
