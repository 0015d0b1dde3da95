"""Turns a float image classifier into one that takes a camera's raw uint8 RGB frames.

    python examples/camera_frames.py classifier.tflite camera.tflite --frame 480 640 --mean 127.5 --std 127.5

Resizing and normalising become part of the model, so they run in the NEON delegate with the rest of it.
"""

import argparse

from armlet.runtime import Interpreter
from armlet.runtime.authoring import Model, Spec, ops, trace


def for_frames(classifier, height, width, mean, std):
    [image] = classifier.inputs
    _, *size, channels = image.shape

    def classify(frame):
        pixels = ops.dequantize(ops.resize_bilinear(frame, size, half_pixel_centers=True))
        return {"scores": classifier((pixels - mean) * (1 / std))}

    return trace(classify, Spec("uint8", (1, height, width, channels), quantization=(1.0, 0)))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("classifier")
    parser.add_argument("output")
    parser.add_argument("--frame", nargs=2, type=int, default=(480, 640), metavar=("HEIGHT", "WIDTH"))
    parser.add_argument("--mean", type=float, default=127.5, help="the classifier takes (pixel - mean) / std")
    parser.add_argument("--std", type=float, default=127.5)
    args = parser.parse_args()
    for_frames(Model.load(args.classifier), *args.frame, args.mean, args.std).save(args.output)
    print(Interpreter(args.output).delegation_report().summary())


if __name__ == "__main__":
    main()
