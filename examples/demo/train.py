"""The example image's program: logistic regression on two clouds of points. It knows nothing of trialhook."""

import argparse
import math
import random
import sys

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, required=True)
parser.add_argument("--note")
options = parser.parse_args()
print("my arguments:", *(f"‹{word}›" for word in sys.argv[1:]))

random.seed(0)
points = [(random.gauss(2 + 2 * label, 0.6), label) for label in (0, 1) * 100]
weight = bias = 0.0
for epoch in range(1, 5):
    for _ in range(20):
        errors = [(x, 1 / (1 + math.exp(-weight * x - bias)) - label) for x, label in points]
        weight -= options.lr * sum(x * error for x, error in errors) / len(points)
        bias -= options.lr * sum(error for _, error in errors) / len(points)
    accuracy = sum(abs(error) < 0.5 for _, error in errors) / len(points)
    loss = -sum(math.log(1 - abs(error)) for _, error in errors) / len(points)
    print(f"epoch {epoch}: accuracy={accuracy:.3f} loss={loss:.3f}")
