"""Cases for layers, control flow and detection."""

import itertools

import numpy as np
from tflite_builder import RELU, RELU6, SAME, TANH, VALID, c_struct, schema
from tflite_case import case, fed, simple, steps, w

IMAGE = (2, 7, 9, 4)

# Convolutions and products.

for padding, stride, dilation in [(SAME, 1, 1), (SAME, 2, 1), (VALID, 2, 1), (SAME, 1, 2)]:
    slide = {"padding": padding, "strideH": stride, "strideW": 2 * stride - 1}
    conv = {**slide, "dilationHFactor": dilation, "dilationWFactor": 2 * dilation - 1}
    simple("CONV_2D", IMAGE, w(5, 2, 3, 4), w(5), Conv2D={**conv, "fusedActivationFunction": RELU6})
    depthwise = {**conv, "depthMultiplier": stride}
    simple(
        "DEPTHWISE_CONV_2D", IMAGE, w(1, 3, 2, 4 * stride), w(4 * stride), DepthwiseConv2D=depthwise
    )
    for code in ["AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"]:
        simple(code, IMAGE, Pool2D={**slide, "filterHeight": 1 + dilation, "filterWidth": 4})
simple("CONV_2D", IMAGE, w(6, 3, 3, 2), w(6), Conv2D={"strideH": 1, "strideW": 1}, note="grouped")
for padding in [SAME, VALID]:
    volume = {"padding": padding, "strideD": 2, "strideH": 1, "strideW": 2, "dilationHFactor": 2}
    simple("CONV_3D", (1, 4, 5, 6, 2), w(3, 2, 2, 2, 3), w(3), Conv3D=volume)
    output = [1, 6, 2, 8, 3] if padding == SAME else [1, 7, 4, 8, 3]
    operands = [output, w(3, 2, 2, 3, 2), (1, 3, 2, 4, 2), w(3)]
    simple("CONV_3D_TRANSPOSE", *operands, out="float32", Conv3D=volume)
for padding, size in [(SAME, [6, 12]), (SAME, [5, 10]), (VALID, [7, 11]), (VALID, [8, 13])]:
    options = {"padding": padding, "strideH": 2, "strideW": 3, "fusedActivationFunction": RELU}
    operands = [[1, *size, 5], w(5, 3, 2, 4), (1, 3, 4, 4), w(5)]
    simple("TRANSPOSE_CONV", *operands, out="float32", TransposeConv=options)
simple(
    "Convolution2DTransposeBias",
    *[(1, 3, 4, 5), (2, 2, 3, 5), (2,)],
    custom=c_struct(1, 3, 2),
    reference=lambda x, k, b: np.einsum("nhwc,oijc->nhiwjo", x, k).reshape(1, 6, 12, 2) + b,
)
simple(
    "FULLY_CONNECTED", (2, 3, 4), w(5, 6), w(5), FullyConnected={"fusedActivationFunction": RELU}
)
simple("FULLY_CONNECTED", (2, 3, 4), w(5, 4), None, FullyConnected={"keepNumDims": True})
simple("FULLY_CONNECTED", (2, 4), (5, 4), None, FullyConnected={}, note="computed_weights")
simple(
    "FULLY_CONNECTED",
    *[(2, 3), (32, 3), None],
    FullyConnected={"weightsFormat": 127},
    note="shuffled",
    reference=lambda x, k: np.einsum("nc,bcr->nbr", x, k.reshape(2, 3, 16)).reshape(2, 32),
)
simple("BATCH_MATMUL", (2, 1, 3, 4), (5, 4, 2), BatchMatMul={})
simple("BATCH_MATMUL", (2, 4, 3), w(5, 4), BatchMatMul={"adjX": True, "adjY": True})
simple("BatchMatMulV2", (2, 3), (4, 3), custom={"adj_x": False, "adj_y": True}, reference=np.inner)


@case("DEQUANTIZE-float16")
def half_weights(m):
    weights = m.op("DEQUANTIZE", m.w(5, 4).astype(np.float16), out="float32")
    return m.op("FULLY_CONNECTED", m.x(2, 4), weights, None, FullyConnected={})


@case("QUANTIZE-and_back", trains=False)
def there_and_back(m):
    grid = schema.QuantizationParametersT(scale=[0.013], zeroPoint=[-5])
    integers = m.op("QUANTIZE", m.x(3, 7), out=m.tensor("int8", quantization=grid))
    return m.op("DEQUANTIZE", integers, out="float32")


def sparse_weights(m, dtype):
    """[4, 6] in blocks of [2, 3], of which three are stored."""
    compressed = schema.DimensionMetadataT(
        format=schema.DimensionType.SPARSE_CSR,
        arraySegmentsType=schema.SparseIndexVector.Int32Vector,
        arraySegments=schema.Int32VectorT([0, 1, 3]),
        arrayIndicesType=schema.SparseIndexVector.Uint8Vector,
        arrayIndices=schema.Uint8VectorT([1, 0, 1]),
    )
    rows, height, width = (schema.DimensionMetadataT(denseSize=size) for size in [2, 2, 3])
    sparsity = schema.SparsityParametersT([0, 1, 2, 3], [0, 1], [rows, compressed, height, width])
    return m.constant(m.w(18).astype(dtype), shape=(4, 6), sparsity=sparsity)


for dtype in ["float32", "float16"]:

    @case(f"DENSIFY-{dtype}")
    def densify(m, dtype=dtype):
        weights = m.op("DENSIFY", sparse_weights(m, dtype))
        if dtype == "float16":
            weights = m.op("DEQUANTIZE", weights, out="float32")
        return m.op("FULLY_CONNECTED", m.x(2, 6), weights, None, FullyConnected={})


# Normalisations. LiteRT has none of Circle's operators.


def standard(x, axes, epsilon=0.01):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


simple("L2_NORMALIZATION", (3, 5), L2Norm={})
simple(
    "LOCAL_RESPONSE_NORMALIZATION",
    (1, 2, 3, 7),
    LocalResponseNormalization={"radius": 2, "bias": 1.5, "alpha": 0.3, "beta": 0.7},
)
simple(
    "INSTANCE_NORM",
    *[IMAGE, (4,), (4,)],
    InstanceNorm={"epsilon": 0.01, "activation": RELU},
    reference=lambda x, scale, shift: np.maximum(standard(x, (1, 2)) * scale + shift, 0),
)
simple(
    "INSTANCE_NORM",
    *[(2, 3, 5), (3,), (1,)],
    InstanceNorm={"epsilon": 0.01},
    reference=lambda x, scale, shift: standard(x, 2) * scale[:, None] + shift,
)
simple(
    "RMS_NORM",
    *[(2, 3, 5), (5,)],
    RmsNorm={"epsilon": 0.01},
    reference=lambda x, scale: x / np.sqrt((x * x).mean(-1, keepdims=True) + 0.01) * scale,
)
simple(
    "FusedBatchNormV3",
    *[IMAGE, (4,), (4,), [0.0] * 4, [1.0] * 4],
    custom={"epsilon": 0.01, "is_training": True, "data_format": "NHWC"},
    reference=lambda x, scale, shift: standard(x, (0, 1, 2)) * scale + shift,
)
simple(
    "FusedBatchNormV3",
    *[(1, 2, 3, 4), (2,), [0.0, 0.0], [1.0, 1.0], [3.0, 3.0]],
    custom={"epsilon": 1.0, "is_training": False, "data_format": "NCHW"},
    reference=lambda x, scale: (x - 1) / 2 * scale[:, None, None],
)


def rotate_halves(x, sines, cosines):
    first, second = np.split(x, 2, -1)
    return x * cosines + np.concatenate([-second, first], -1) * sines


def rotate_neighbours(x, sines, cosines):
    return x * cosines + np.stack([-x[..., 1::2], x[..., ::2]], -1).reshape(x.shape) * sines


for mode, rotate in enumerate([rotate_halves, rotate_neighbours]):
    simple("ROPE", (1, 2, 3, 6), (1, 1, 3, 6), (1, 1, 3, 6), RoPE={"mode": mode}, reference=rotate)


def decode_token(x, wq, wk, wv, wo, cosines, sines, mask, keys, values, position):
    q, k, v = ((weights @ x[0, 0]).reshape(2, 4) for weights in [wq, wk, wv])
    keys, values = keys[0].copy(), values[0].copy()
    keys[position[0]], values[position[0]] = rotate_halves(k, sines[0], cosines[0]), v
    q = rotate_halves(q, sines[0], cosines[0])
    shares = np.exp(np.einsum("hd,phd->hp", q, keys) / 2 + mask[0, 0])
    mixed = np.einsum("hp,phd->hd", shares / shares.sum(1, keepdims=True), values)
    return (wo @ mixed.ravel()).reshape(x.shape)


simple(
    "ATTENTION",
    *[(1, 1, 8), *[lambda m: m.x(8, 8, low=-0.5, high=0.5)] * 4, (1, 1, 4), (1, 1, 4)],
    *[fed([[[[0, 0, 0, -1e9, -1e9]]]], "float32"), (1, 5, 2, 4), (1, 5, 2, 4)],
    fed([2], "int64"),
    reference=decode_token,
)

# Recurrent layers, on 3 features with 5 units. Batch-major sequences are [2, 4, 3].


def lstm_weights(m, coupled=False, peepholes=False, outputs=5):
    def gates(*shape, count=4):
        return [None if coupled else m.w(*shape), *(m.w(*shape) for _ in range(count - 1))]

    projection = [None, None] if outputs == 5 else [m.w(outputs, 5), m.w(outputs)]
    peeps = gates(5, count=3) if peepholes else [None] * 3
    return [*gates(5, 3), *gates(5, outputs), *peeps, *gates(5), *projection]


for name, shape, norms, options in [
    ("plain", {}, False, {}),
    ("time_major", {"peepholes": True}, False, {"timeMajor": True, "cellClip": 0.7}),
    ("coupled", {"coupled": True, "peepholes": True, "outputs": 2}, False, {"projClip": 0.9}),
    ("normalised", {"outputs": 2}, True, {}),
]:

    @case(f"UNIDIRECTIONAL_SEQUENCE_LSTM-{name}")
    def sequence_lstm(m, shape=shape, norms=norms, options=options):
        batch = 4 if options.get("timeMajor") else 2
        return m.op(
            "UNIDIRECTIONAL_SEQUENCE_LSTM",
            *[m.x(2, 4, 3), *lstm_weights(m, **shape)],
            *[m.variable(batch, shape.get("outputs", 5)), m.variable(batch, 5)],
            *[m.w(5) if norms else None for _ in range(4)],
            UnidirectionalSequenceLSTM={"fusedActivationFunction": TANH, **options},
        )


@case("LSTM-twice_on_one_state")
def lstm_steps(m):
    operands = [x if x is None else m.constant(x) for x in lstm_weights(m)]
    operands += [m.variable(2, 5), m.variable(2, 5)]
    options = {"fusedActivationFunction": TANH}
    return m.op("ADD_N", *(m.op("LSTM", m.x(2, 3), *operands, LSTM=options) for _ in range(2)))


def rnn_operands(m, batch=2):
    return [m.w(5, 3), m.w(5, 5), m.w(5), m.variable(batch, 5)]


for merged in [False, True]:
    both_ways = {"fusedActivationFunction": TANH, "mergeOutputs": merged, "timeMajor": merged}

    @case(f"BIDIRECTIONAL_SEQUENCE_LSTM-{merged}")
    def bidirectional_lstm(m, options=both_ways, merged=merged):
        return m.op(
            "BIDIRECTIONAL_SEQUENCE_LSTM",
            *[m.x(2, 4, 3), *lstm_weights(m), *lstm_weights(m, peepholes=True)],
            *[m.variable(4 if merged else 2, 5) for _ in range(4)],
            *[None] * 9,
            out=["float32"] * (1 if merged else 2),
            BidirectionalSequenceLSTM=options,
        )

    @case(f"BIDIRECTIONAL_SEQUENCE_RNN-{merged}")
    def bidirectional_rnn(m, options=both_ways, merged=merged):
        batch = 4 if merged else 2
        return m.op(
            "BIDIRECTIONAL_SEQUENCE_RNN",
            *[m.x(2, 4, 3), *rnn_operands(m, batch), *rnn_operands(m, batch), None, None, None],
            out=["float32"] * (1 if merged else 2),
            BidirectionalSequenceRNN=options,
        )


case(
    "RNN-0", lambda m: m.op("RNN", m.x(2, 3), *rnn_operands(m), RNN={"fusedActivationFunction": 1})
)


@case("UNIDIRECTIONAL_SEQUENCE_RNN-0")
def sequence_rnn(m):
    options = {"fusedActivationFunction": TANH}
    return m.op("UNIDIRECTIONAL_SEQUENCE_RNN", m.x(2, 4, 3), *rnn_operands(m), SequenceRNN=options)


@case("SVDF-twice_on_one_state")
def svdf(m):
    operands = [m.constant(m.w(6, 3)), m.constant(m.w(6, 4))]
    state = m.variable(2, 24)
    calls = [m.op("SVDF", m.x(2, 3), *operands, m.w(3), state, SVDF={"rank": 2}) for _ in range(2)]
    return m.op("ADD_N", *calls)


def keras_gru(x, weights, bias, recurrent, recurrent_bias, state):
    """All states of a batch-major sequence."""
    states = []
    for step in x.swapaxes(0, 1):
        a = np.split(step @ weights.T + bias, 3, -1)
        b = np.split(state @ recurrent.T + recurrent_bias, 3, -1)
        update, reset = (1 / (1 + np.exp(-a[i] - b[i])) for i in range(2))
        state = update * state + (1 - update) * np.tanh(a[2] + reset * b[2])
        states.append(state)
    return np.stack(states, 1)


GRU_WEIGHTS = [(15, 3), (15,), (15, 5), (15,)]
simple("GRU", (2, 4, 3), *GRU_WEIGHTS, (2, 5), GRU={"activation": 0, "all": 1}, reference=keras_gru)
simple(
    "GRU",
    *[(4, 1, 3), *GRU_WEIGHTS, (1, 5)],
    note="as_the_converter_writes_it",
    reference=lambda x, *rest: keras_gru(x.swapaxes(0, 1), *rest)[:, -1:],
)

# Control flow.


def layer_subgraph(m, code="TANH"):
    graph = m.subgraph()
    y = graph.op("FULLY_CONNECTED", graph.input(shape=(2, 3)), m.w(3, 3), None, FullyConnected={})
    return graph.returns(graph.op(code, y))


for condition, known in itertools.product([False, True], repeat=2):

    @case(f"IF-{condition}_{'constant' if known else 'fed'}")
    def branch(m, condition=condition, known=known):
        flag = m.constant([condition]) if known else m.fixed([condition])
        options = {
            "thenSubgraphIndex": layer_subgraph(m),
            "elseSubgraphIndex": layer_subgraph(m, "SIN"),
        }
        return m.op("IF", flag, m.x(2, 3), out="float32", If=options)


for turns, known in [(3, True), (0, False), (4, False)]:

    @case(f"WHILE-{turns}_turns", trains=known)
    def loop(m, turns=turns, known=known):
        test, body = m.subgraph(), m.subgraph()
        _, left = test.input(shape=(2, 3)), test.input("int32")
        test.returns(test.op("GREATER", left, 0, out="bool"))
        x, left = body.input(shape=(2, 3)), body.input("int32")
        x = body.op("FULLY_CONNECTED", x, m.w(3, 3), m.w(3), FullyConnected={})
        body.returns(x, body.op("SUB", left, 1, Sub={}))
        count = turns if known else m.fixed(np.int32(turns))
        options = {"condSubgraphIndex": test.index, "bodySubgraphIndex": body.index}
        return m.op("WHILE", m.x(2, 3), count, out=["float32", "int32"], While=options)


@case("CALL-0", reference=np.sin)
def call(m):
    callee = m.subgraph()
    callee.returns(callee.op("SIN", callee.input(shape=(3,))))
    return m.op("CALL", m.x(3), Call={"subgraph": callee.index})


@case("STABLEHLO_COMPOSITE-0")
def composite(m):
    options = {"name": "test.layer", "decompositionSubgraphIndex": layer_subgraph(m)}
    options["compositeAttributes"] = []
    return m.op("STABLEHLO_COMPOSITE", m.x(2, 3), StableHLOComposite=options)


@case("READ_VARIABLE-initialised_once")
def resource_variable(m):
    def handle(graph):
        return graph.op(
            "VAR_HANDLE", out="resource", VarHandle={"container": "", "sharedName": "v"}
        )

    start = m.subgraph()
    start.op("ASSIGN_VARIABLE", handle(start), m.w(4), out=[])
    m.op("CALL_ONCE", out=[], CallOnce={"initSubgraphIndex": start.index})
    variable = handle(m)
    product = m.op("MUL", m.op("READ_VARIABLE", variable, out="float32"), m.x(4), Mul={})
    m.op("ASSIGN_VARIABLE", variable, product, out=[])
    return m.op("READ_VARIABLE", variable, out="float32")


# Detection.


def corners(m):
    return m.fixed(np.hstack([m.w(30, 2, low=0, high=0.5), m.w(30, 2, low=0.4)]))


for count in [4, 25]:
    limits = [corners, lambda m: m.x(30, low=0, high=1), count, 0.4, 0.2]
    steps("NON_MAX_SUPPRESSION_V4", *limits, out=["int32", "int32"])
    steps("NON_MAX_SUPPRESSION_V5", *limits, 0.5, out=["int32", "float32", "int32"])

# Across classes, LiteRT leaves the unused detections uninitialised.
for regular, threshold in [(False, 0.1), (True, 0.1), (True, 0.97)]:
    steps(
        "TFLite_Detection_PostProcess",
        *[(1, 40, 4), lambda m: m.x(1, 40, 4, low=0, high=1), lambda m: m.w(40, 4, low=0.3)],
        out=["float32"] * 4,
        custom={
            **{"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0},
            **{"num_classes": 3, "max_detections": 8, "max_classes_per_detection": 1},
            **{"nms_score_threshold": threshold, "nms_iou_threshold": 0.3},
            **{"use_regular_nms": regular, "detections_per_class": 3},
        },
    )
