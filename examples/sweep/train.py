"""Fits a linear model by stochastic gradient descent. It knows nothing of trialhook: it only prints."""

import argparse
import random
import signal
import sys
import time

SCALES = (1.0, 0.5, 0.25, 0.125)  # the small features are learnt last
TRUE_WEIGHTS = (0.5, -1.0, 2.0, -4.0)


def dot(left, right):
    return sum(a * b for a, b in zip(left, right, strict=True))


def examples(count, rng):
    inputs = [[rng.gauss(0, scale) for scale in SCALES] for _ in range(count)]
    return [(x, dot(TRUE_WEIGHTS, x) + rng.gauss(0, 0.1)) for x in inputs]


def descend(weights, batch, lr):
    errors = [dot(weights, x) - y for x, y in batch]
    gradient = [2 * dot(errors, column) / len(batch) for column in zip(*(x for x, _ in batch), strict=True)]
    if max(map(abs, gradient)) > 65504:  # the most that half precision holds
        raise FloatingPointError("the gradient overflowed")
    return [weight - lr * slope for weight, slope in zip(weights, gradient, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lr", type=float, required=True)
    parser.add_argument("--batch", type=int, required=True)
    parser.add_argument("--seed", type=int, help="Start from random weights, and not from zero.")
    parser.add_argument("--epochs", type=int, default=40)
    parser.add_argument("--pause", type=float, default=0.3, help="Seconds an epoch: a real one is worth stopping.")
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("told to stop; this is the time to save a checkpoint"))

    rng = random.Random(0)
    training, held_out = examples(400, rng), examples(400, rng)
    rng.seed(args.seed)
    weights = [0.0 if args.seed is None else rng.gauss(0, 1) for _ in SCALES]
    for epoch in range(1, args.epochs + 1):
        for start in range(0, len(training), args.batch):
            weights = descend(weights, training[start : start + args.batch], args.lr)
        loss = sum((dot(weights, x) - y) ** 2 for x, y in held_out) / len(held_out)
        accuracy = sum((dot(weights, x) > 0) == (y > 0) for x, y in held_out) / len(held_out)
        print(f"epoch {epoch}: loss={loss:.4f} accuracy={accuracy:.4f}")
        time.sleep(args.pause)


if __name__ == "__main__":
    main()
