"""The means to list a small model for each use of each TFLite and Circle operator."""

import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from tflite_builder import Model


class Sample(Model):
    """A model together with one set of inputs.

    With `learned`, its float inputs are weights instead, so that training shows their gradients.
    """

    def __init__(self, name, learned=False):
        super().__init__()
        self.random = np.random.default_rng(zlib.crc32(name.encode()))
        self.feed = {}
        self.learned = [] if learned else None
        self.one = self.fixed(np.ones((1, 1), np.float32)) if learned else None

    def fixed(self, values):
        """An input, even in a learned model."""
        values = np.asarray(values)
        self.feed[f"in{len(self.feed)}"] = values
        return self.input(values.dtype.name, values.shape)

    def given(self, values):
        if self.one is None or values.dtype != np.float32:
            return self.fixed(values)
        self.learned.append(f"learned{len(self.learned)}")
        weights = self.constant(values.reshape(-1, 1), self.learned[-1])
        flat = self.op("FULLY_CONNECTED", self.one, weights, None, FullyConnected={})
        return self.op("RESHAPE", flat, np.array(values.shape, np.int32))

    def w(self, *shape, low=-1.0, high=1.0):
        return self.random.uniform(low, high, shape).astype(np.float32)

    def x(self, *shape, low=-2.0, high=2.0):
        """Evenly spaced values in random order, so that no maximum is a near tie."""
        count = math.prod(shape)
        fractions = (self.random.permutation(count) + self.random.uniform(0.2, 0.4)) / count
        return self.given(np.float32(low + (high - low) * fractions).reshape(shape))

    def ints(self, *shape, low=-9, high=9, dtype="int32"):
        return self.fixed(self.random.integers(low, high, shape).astype(dtype))

    def bools(self, *shape):
        return self.ints(*shape, low=0, high=2, dtype="bool")


@dataclass
class Case:
    name: str
    make: Callable
    # For what LiteRT cannot run: the outputs, from the inputs.
    reference: Callable | None
    trains: bool

    def build(self, learned=False):
        sample = Sample(self.name, learned)
        outputs = self.make(sample)
        sample.returns(*(outputs if isinstance(outputs, list) else [outputs]))
        return sample


CASES = []


def case(name, make=None, reference=None, trains=True):
    """Also a decorator. `trains` is for float models whose first output is differentiable."""
    if make is None:
        return lambda function: case(name, function, reference, trains)
    CASES.append(Case(name, make, reference, trains))
    return make


def simple(code, *operands, note="", reference=None, trains=True, **fields):
    """One operator. A tuple is the shape of a random input, and a function makes any operand."""

    def make(m):
        made = [m.x(*x) if type(x) is tuple else x(m) if callable(x) else x for x in operands]
        return m.op(code, *made, **fields)

    count = sum(other.name.split("-")[0] == code for other in CASES)
    case(f"{code}-{note or count}", make, reference, trains)


def steps(code, *operands, **fields):
    """An operator with no gradient to check."""
    simple(code, *operands, trains=False, **fields)


def w(*shape):
    return lambda m: m.w(*shape)


def positive(*shape):
    return lambda m: m.x(*shape, low=0.5, high=3)


def ints(*shape, **limits):
    return lambda m: m.ints(*shape, **limits)


def bools(*shape):
    return lambda m: m.bools(*shape)


def fed(values, dtype="int32"):
    return lambda m: m.fixed(np.array(values, dtype))
