"""Cases for the operators that compute element by element, reduce, or move elements."""

import itertools
import math

import numpy as np
from tflite_builder import RELU, RELU6, RELU_N1_TO_1, schema
from tflite_case import bools, case, fed, ints, positive, simple, steps, w

WIDE = (3, 11)

# Element by element.

for code in ["ABS", "COS", "ELU", "EXP", "LOGISTIC", "LOG_SOFTMAX", "NEG", "SIN", "SQUARE", "TANH"]:
    simple(code, WIDE)
for code in ["HARD_SWISH", "RELU", "RELU6", "RELU_0_TO_1", "RELU_N1_TO_1"]:
    simple(code, lambda m: m.x(*WIDE, low=-7, high=7))
for code in ["LOG", "RSQRT", "SQRT"]:
    simple(code, positive(*WIDE))
for code in ["CEIL", "FLOOR", "ROUND", "SIGN"]:
    steps(code, fed([-2.5, -1.5, -0.7, 0, 0.5, 1.2, 2.5, 3.5], "float32"))
for code in ["Erf", "FlexErf"]:
    simple(code, WIDE, reference=np.vectorize(math.erf, otypes=[np.float32]))
for approximate in [False, True]:
    simple("GELU", WIDE, Gelu={"approximate": approximate})
simple("LEAKY_RELU", WIDE, LeakyRelu={"alpha": 0.3})
simple("SOFTMAX", (2, 3, 7), Softmax={"beta": 0.6})
simple("PRELU", (1, 3, 4, 5), w(1, 1, 5))
steps("NEG", ints(5, dtype="int64"))
steps("BUCKETIZE", WIDE, out="int32", Bucketize={"boundaries": [-1, 0, 0.5]})

for code, activation in [("ADD", RELU), ("SUB", RELU6), ("MUL", RELU_N1_TO_1), ("DIV", 0)]:
    options = {code.title(): {"fusedActivationFunction": activation}}
    simple(code, (2, 1, 5), positive(3, 1), **options)
    steps(code, ints(2, 1, 5), ints(3, 1, low=1), **options)
steps("ADD", ints(4, dtype="int64"), np.int64(2**40), Add={})
steps("ADD", bools(9), bools(9), Add={}, reference=np.logical_or)
steps("MUL", bools(9), bools(9), Mul={}, reference=np.logical_and)
simple("AddV2", WIDE, (11,), reference=np.add)
simple("ADD_N", WIDE, WIDE, WIDE)
simple("ATAN2", WIDE, positive(*WIDE))
simple("POW", positive(*WIDE), (11,))
steps("POW", ints(5), 3)
for code in ["MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE"]:
    simple(code, (2, 1, 5), (3, 1))
    steps(code, ints(7), ints(7))
for code in ["FLOOR_DIV", "FLOOR_MOD"]:
    simple(code, WIDE, np.float32([[0.7], [-0.9], [3]]), trains=code == "FLOOR_MOD")
    steps(code, ints(*WIDE), [[4], [-3], [1]])
for code in ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]:
    for dtype in ["float32", "int32", "int64"]:
        steps(code, ints(4, 9, dtype=dtype), ints(9, low=-1, high=2, dtype=dtype), out="bool")
for code in ["LOGICAL_AND", "LOGICAL_OR"]:
    steps(code, bools(3, 5), bools(5))
steps("LOGICAL_NOT", bools(9))
steps("BITWISE_XOR", ints(9), ints(9))
steps("RIGHT_SHIFT", ints(9, low=-999, high=999), ints(9, low=0))
for dtype in ["int32", "int64", "bool", "float16"]:
    steps("CAST", WIDE, out=dtype)
for dtype in ["uint8", "uint32", "bool"]:
    steps("CAST", ints(9, low=0, dtype=dtype), out="float32")
simple("SELECT", bools(*WIDE), WIDE, WIDE, out="float32")
simple("SELECT", bools(5), (5, 5), (5, 5), out="float32", note="rows")
simple("SELECT_V2", bools(5), (5, 5), (1,), out="float32")

# Reductions.

for code in ["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"]:
    simple(code, (2, 3, 4, 5), [1, -1, 1], Reducer={"keepDims": False})
    simple(code, (2, 3, 4), 0, Reducer={"keepDims": True})
    steps(code, ints(3, 4), [1], Reducer={})
for code in ["REDUCE_ANY", "REDUCE_ALL"]:
    steps(code, bools(9, 2), [1], Reducer={})
steps("ARG_MAX", ints(4, 9, 3), 1, out="int64", ArgMax={"outputType": schema.TensorType.INT64})
steps("ARG_MIN", WIDE, [-1], out="int32", ArgMin={"outputType": schema.TensorType.INT32})
simple("TOPK_V2", WIDE, 4, out=["float32", "int32"])
for exclusive, reverse in itertools.product([False, True], repeat=2):
    simple("CUMSUM", (2, 5, 3), 1, Cumsum={"exclusive": exclusive, "reverse": reverse})

# Shapes.

simple("RESHAPE", (2, 3, 4), [4, -1])
simple("RESHAPE", (2, 3, 4), Reshape={"newShape": [6, 4]}, note="options")
steps("RESHAPE", (2, 3, 4), fed([3, 8]), note="shape_from_data")
simple("EXPAND_DIMS", (2, 3), -2)
simple("SQUEEZE", (1, 3, 1, 2), Squeeze={})
simple("SQUEEZE", (1, 3, 1, 2), Squeeze={"squeezeDims": [-2]})
steps("SHAPE", (2, 3, 4), out="int64", Shape={"outType": schema.TensorType.INT64})
steps("RANK", (2, 3, 4), out="int32")
steps("BROADCAST_ARGS", fed([3, 1, 5]), [4, 1])
simple("BROADCAST_TO", (3, 1), [2, 3, 4])
simple("BroadcastTo", (3, 1), [2, 3, 4], reference=lambda x: np.broadcast_to(x, (2, 3, 4)))
simple("FILL", [2, 3], (), out="float32")
steps("ZEROS_LIKE", ints(2, 3))
steps("RANGE", fed(9), -4, -3)
steps("RANGE", 0.0, fed(0.9, "float32"), 0.3)

# Slices.

simple("CONCATENATION", (2, 1, 3), (2, 4, 3), Concatenation={"axis": -2})
simple("PACK", (2, 3), (2, 3), Pack={"valuesCount": 2, "axis": -1})
simple("UNPACK", (2, 3, 4), out=["float32"] * 3, Unpack={"num": 3, "axis": 1})
simple("SPLIT", -1, (2, 6), out=["float32"] * 3, Split={"numSplits": 3})
simple("SPLIT_V", (7, 2), [2, -1, 1], 0, out=["float32"] * 3, SplitV={"numSplits": 3})
simple("SLICE", (4, 5, 6), [1, 0, 2], [2, -1, -1])
steps("SLICE", (4, 5), fed([1, 2], "int64"), np.int64([2, 2]))
for begin, end, stride, masks in [
    ([1, -4, 0], [3, 99, -1], [1, 2, 3], {}),
    ([-1, 3], [-99, 0], [-1, -2], {}),
    ([2, 2, 2], [1, 1, 1], [1, -1, -1], {"beginMask": 5, "endMask": 3}),
    ([-1, 0, 2], [0, 4, 3], [1, 1, 1], {"shrinkAxisMask": 5}),
    ([0, 0, 1], [0, 0, 4], [1, 1, 2], {"newAxisMask": 1, "ellipsisMask": 2}),
    ([1, 0, 0], [2, 0, 0], [1, 1, 1], {"shrinkAxisMask": 1, "ellipsisMask": 2, "newAxisMask": 4}),
    ([1, 1, 1], [2, 3, 2], [1, 1, 1], {"offset": True}),
]:
    simple("STRIDED_SLICE", (4, 5, 6), begin, end, stride, StridedSlice=masks)
steps("STRIDED_SLICE", (4, 5), [3, 0], [1, 5], [1, 1], StridedSlice={}, note="empty")

# Movement.

IMAGE = (2, 4, 6, 3)
simple("PAD", IMAGE, [[0, 0], [1, 2], [0, 3], [2, 0]])
simple("PADV2", (2, 3), np.int64([[1, 0], [1, 2]]), -1.5)
for mode in [0, 1]:
    simple("MIRROR_PAD", IMAGE, [[0, 0], [3, 1], [2, 0], [0, 1]], MirrorPad={"mode": mode})
simple("TRANSPOSE", IMAGE, [3, 0, -2, 1])
simple("REVERSE_V2", IMAGE, [1, 2])
simple("REVERSE_SEQUENCE", (5, 3, 2), fed([2, 5, 1]), ReverseSequence={"seqDim": 0, "batchDim": 1})
simple("TILE", (2, 3), [2, 3])
simple("SPACE_TO_DEPTH", IMAGE, SpaceToDepth={"blockSize": 2})
simple("DEPTH_TO_SPACE", (1, 2, 3, 8), DepthToSpace={"blockSize": 2})
simple("SPACE_TO_BATCH_ND", IMAGE, [2, 3], [[1, 1], [0, 3]])
simple("SPACE_TO_BATCH_ND", (2, 5, 3), [2], [[1, 0]])
simple("BATCH_TO_SPACE_ND", (12, 2, 3, 2), [2, 3], [[1, 0], [2, 1]])
simple("BATCH_TO_SPACE_ND", (4, 3, 2), [2], [[0, 1]])
for size, flags in itertools.product(
    [[7, 15], [3, 1], [8, 12]], [{}, {"alignCorners": True}, {"halfPixelCenters": True}]
):
    simple("RESIZE_BILINEAR", IMAGE, size, ResizeBilinear=flags)
    simple("RESIZE_NEAREST_NEIGHBOR", IMAGE, size, ResizeNearestNeighbor=flags)

# Indices.

simple("GATHER", (3, 5, 2), ints(2, 4, low=0, high=5), Gather={"axis": 1})
simple("GATHER", (3, 2, 5), ints(3, 4, low=0, high=5), Gather={"axis": -1, "batchDims": 1})
simple("GATHER_ND", (4, 5, 2), ints(3, 2, 2, low=0, high=4, dtype="int64"))
simple("EMBEDDING_LOOKUP", ints(6, low=0, high=5), w(5, 3), out="float32")
steps("ONE_HOT", ints(2, 3, low=-1, high=5), 4, 2.0, -1.0, out="float32", OneHot={"axis": 1})
simple("SCATTER_ND", fed([[0, 1], [2, 0], [0, 1]]), (3, 4), [3, 2, 4], out="float32")
simple("SPARSE_TO_DENSE", fed([[0, 1], [2, 0]]), [3, 2], (2,), 7.0, out="float32")
simple("SPARSE_TO_DENSE", fed([1, 3]), [5], (), 0.0, out="float32")
simple("DYNAMIC_UPDATE_SLICE", (4, 5, 6), (2, 5, 3), fed([1, 2, 9]))
simple("MATRIX_DIAG", (2, 3))
for shape in [(2, 3, 4), (2, 4, 3)]:
    simple("MATRIX_SET_DIAG", shape, (2, 3))
simple("SEGMENT_SUM", (5, 2), [0, 0, 1, 2, 2])
for kind in ["SUM", "PROD", "MAX", "MIN"]:
    simple(f"UNSORTED_SEGMENT_{kind}", (5, 2), fed([2, -1, 0, 2, 1]), 3)
steps("UNSORTED_SEGMENT_MAX", (3, 2), fed([2, 0, 2]), 4, note="empty_segments")
steps("WHERE", bools(3, 4, 2), out="int64")
steps("UNIQUE", ints(12, low=-2, high=3, dtype="float32"), out=["float32", "int32"], Unique={})

# Spectra.

for part, lengths in [("REAL", [1, 8]), ("IMAG", [4, 4]), ("COMPLEX_ABS", [2, 16])]:
    # Weights that lead straight to a magnitude are taken for a filter bank, and stay fixed.
    @case(f"{part}-spectrum", trains=part != "COMPLEX_ABS")
    def spectrum(m, part=part, lengths=lengths):
        terms = m.op("RFFT2D", m.x(2, 3, 7), lengths, out="complex64")
        return m.op(part, m.op("RESHAPE", terms, [2, -1]), out="float32")


# These are the numbers of tf.random.stateless_uniform([2, 3], seed=[7, -3]).
steps(
    "StatelessRandomUniform",
    [2, 3],
    fed([7, -3]),
    out="float32",
    reference=lambda _: np.float32(
        [[0.4346422, 0.06527591, 0.74761295], [0.14876413, 0.58978641, 0.31938231]]
    ),
)
