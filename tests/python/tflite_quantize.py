"""Quantises a small float model by the rules of TFLite's converter."""

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from tflite_builder import pack, schema

# The slots of a layer's input and bias, and the axis of its weights that has the outputs.
LAYERS = {
    "CONV_2D": (0, 2, 0),
    "DEPTHWISE_CONV_2D": (0, 2, 3),
    "FULLY_CONNECTED": (0, 2, 0),
    "TRANSPOSE_CONV": (2, 3, 0),
}
Q4_0, Q8_0 = -2, -4  # Circle's numbers for these types
BLOCK_BYTES = {Q4_0: 18, Q8_0: 34}
FIXED_RANGES = {
    "L2_NORMALIZATION": (-1, 1),
    "LOGISTIC": (0, 1),
    "LOG_SOFTMAX": (-255 / 16, 1 / 16),
    "SOFTMAX": (0, 1),
    "TANH": (-1, 1),
}
# Each of the others has one scale for all its operands.
RESCALING = {
    *LAYERS,
    *FIXED_RANGES,
    *["ADD", "BATCH_MATMUL", "DIV", "MEAN", "MUL", "SQUARED_DIFFERENCE", "SUB", "SUM"],
    *["ABS", "ELU", "EXP", "GELU", "HARD_SWISH", "LEAKY_RELU", "LOG", "PRELU", "RSQRT", "SQRT"],
    *["RELU", "RELU6", "RELU_0_TO_1", "RELU_N1_TO_1"],
}


def store(model, tensor, reals, dtype, scales, zero_points=0, axis=0):
    """Gives a tensor another type. Returns the integers, which a constant then holds."""
    scales = np.float32(scales)
    zero_points = np.broadcast_to(zero_points, scales.shape)
    tensor.type = getattr(schema.TensorType, dtype.upper())
    tensor.quantization = schema.QuantizationParametersT(
        scale=scales.ravel(), zeroPoint=np.int64(zero_points).ravel(), quantizedDimension=axis
    )
    limits = np.iinfo(dtype)
    integers = np.clip(np.rint(reals / scales) + zero_points, limits.min, limits.max).astype(dtype)
    if tensor.buffer:
        tensor.buffer = model.buffer(integers.tobytes())
    return integers


def store_weights(model, tensor, reals, axis=None, largest=127):
    """Symmetric int8, with a scale for each place on `axis` if there is one."""
    others = tuple(other for other in range(reals.ndim) if other != axis)
    scales = np.abs(reals).max(others, keepdims=True) / largest
    return store(model, tensor, reals, "int8", scales, axis=axis or 0)


def grid(low, high, dtype, levels=None):
    """The scale and the zero point for a range. int16 is symmetric."""
    if dtype == "int16":
        return max(-low, high) / (32768 if levels else 32767), 0
    low, high = min(low, 0), max(high, 0)
    scale = (high - low) / (levels or 255)
    return scale, np.iinfo(dtype).min + round(-low / scale)


def float_tensors(sample):
    """The values of all float tensors, by index."""
    interpreter = Interpreter(
        model_content=pack(sample.file),
        experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
        experimental_preserve_all_tensors=True,
    )
    interpreter.allocate_tensors()
    for detail in interpreter.get_input_details():
        interpreter.set_tensor(detail["index"], sample.feed[detail["name"]])
    interpreter.invoke()
    return {
        index: interpreter.get_tensor(index)
        for index, tensor in enumerate(sample.table.tensors)
        if tensor.type == schema.TensorType.FLOAT32
    }


def quantize(sample, dtype, per_channel=True):
    """Changes a sample with one operator, and its inputs, to integers."""
    (operator,), (code,) = sample.table.operators, sample.codes
    tensors, reals = sample.table.tensors, float_tensors(sample)
    everything = np.concatenate([values.ravel() for values in reals.values()])
    slots = dict(enumerate(operator.inputs))
    input_slot, bias_slot, axis = LAYERS.get(code, (None,) * 3)
    for index, values in reals.items():
        tensor = tensors[index]
        if code in LAYERS and index == slots[1] and dtype != "uint8":
            store_weights(sample, tensor, values, axis if per_channel else None)
        elif index != slots.get(bias_slot):
            # Some values are to fall outside the range of a result.
            spread = (values if code in RESCALING else everything) * 0.9
            found = grid(spread.min(), spread.max(), dtype)
            if code in FIXED_RANGES and index in operator.outputs:
                found = grid(*FIXED_RANGES[code], dtype, levels=256)
            integers = store(sample, tensor, values, dtype, *found)
            if tensor.name in sample.feed:
                sample.feed[tensor.name] = integers
    if (bias := slots.get(bias_slot, -1)) >= 0:
        x, weights = (tensors[slots[slot]].quantization.scale for slot in (input_slot, 1))
        wide = "int64" if dtype == "int16" else "int32"
        store(sample, tensors[bias], reals[bias], wide, x * weights)
    return sample


def quantize_weights(sample, per_channel):
    """Makes a hybrid of a sample with one operator: its constant matrices become int8."""
    (code,) = sample.codes
    axis = LAYERS.get(code, (0, 0, 0))[2] if per_channel else None
    for index, values in float_tensors(sample).items():
        if sample.table.tensors[index].buffer and values.ndim > 1:
            store_weights(sample, sample.table.tensors[index], values, axis)
    return sample


def nibbles(integers):
    """Two to a byte, the first in its low half."""
    pairs = np.resize(integers, (-(-integers.size // 2), 2)).astype(np.uint8) & 15
    return pairs[:, 0] | pairs[:, 1] << 4


def block_values(content, tensor_type):
    """The reals in the bytes of Q4_0 or Q8_0 blocks, by ggml's definition."""
    blocks = content.reshape(-1, BLOCK_BYTES[tensor_type])
    scales, payload = blocks[:, :2].copy().view(np.float16), blocks[:, 2:]
    if tensor_type == Q8_0:
        return np.float32(scales) * payload.view(np.int8)
    return np.float32(scales) * (np.float32(np.hstack([payload & 15, payload >> 4])) - 8)


def widen_blocks(file):
    """Changes a Circle model's blocks to float32, so that LiteRT can run it."""
    for tensor in file.subgraphs[0].tensors:
        if tensor.type in BLOCK_BYTES:
            reals = block_values(file.buffers[tensor.buffer].data, tensor.type)
            file.buffers.append(schema.BufferT(data=reals.ravel().view(np.uint8)))
            tensor.buffer, tensor.type = len(file.buffers) - 1, schema.TensorType.FLOAT32
            tensor.quantization = None
    return file
