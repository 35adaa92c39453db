"""Builds small TFLite and Circle models with LiteRT's own FlatBuffer classes."""

import struct
from dataclasses import dataclass

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

CIRCLE_CODES = {"INSTANCE_NORM": -2, "GRU": -5, "RMS_NORM": -6, "ROPE": -7, "ATTENTION": -9}
CIRCLE_OPTIONS = {"InstanceNorm": 254, "GRU": 251, "RmsNorm": 250, "RoPE": 249}
RELU, RELU_N1_TO_1, RELU6, TANH = 1, 2, 3, 4
SAME, VALID = 0, 1


@dataclass(frozen=True)
class Tensor:
    index: int
    dtype: str


class CircleOptions:
    """A table of options that LiteRT's schema lacks, from its fields in order."""

    def __init__(self, **fields):
        self.fields = fields.values()

    def Pack(self, builder):
        builder.StartObject(len(self.fields))
        for slot, value in enumerate(self.fields):
            add = builder.PrependFloat32Slot if type(value) is float else builder.PrependInt32Slot
            add(slot, value, 0)
        return builder.EndObject()


class Subgraph:
    def __init__(self, model):
        self.model = model
        self.index = len(model.file.subgraphs)
        self.table = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
        model.file.subgraphs.append(self.table)

    def tensor(self, dtype="float32", shape=(), name=None, **fields):
        """An axis of -1 goes to the shape signature, and is 1 in the shape."""
        self.table.tensors.append(
            schema.TensorT(
                shape=[abs(size) for size in shape],
                shapeSignature=list(shape) if -1 in shape else None,
                type=getattr(schema.TensorType, dtype.upper()),
                name=name or f"t{self.index}_{len(self.table.tensors)}",
                **fields,
            )
        )
        return Tensor(len(self.table.tensors) - 1, dtype)

    def input(self, dtype="float32", shape=(), name=None):
        tensor = self.tensor(dtype, shape, name or f"in{len(self.table.inputs)}")
        self.table.inputs.append(tensor.index)
        return tensor

    def constant(self, values, name=None, buffer=None, shape=None, **fields):
        """Python's own numbers become int32 or float32."""
        if not isinstance(values, np.ndarray | np.generic):
            values = np.array(values)
            values = values.astype({"i": "int32", "f": "float32", "b": "bool"}[values.dtype.kind])
        buffer = buffer or self.model.buffer(values.tobytes())
        return self.tensor(values.dtype.name, shape or values.shape, name, buffer=buffer, **fields)

    def variable(self, *shape):
        return self.tensor("float32", shape, isVariable=True)

    def op(self, code, *inputs, out=None, custom=None, **options):
        """Adds an operator, and returns its output or outputs.

        An input is a tensor, None, or the values of a constant. `out` holds tensors or the names of
        element types, and is one of the first input's type by default. Options are given as
        Conv2D={"strideW": 1}.
        """
        tensors = [x if x is None or isinstance(x, Tensor) else self.constant(x) for x in inputs]
        outputs = out if isinstance(out, list) else [out or tensors[0].dtype]
        outputs = [y if isinstance(y, Tensor) else self.tensor(y) for y in outputs]
        operator = schema.OperatorT(
            opcodeIndex=self.model.operator_code(code),
            inputs=[-1 if x is None else x.index for x in tensors],
            outputs=[y.index for y in outputs],
        )
        for kind, fields in options.items():
            set_options(operator, kind, fields)
        if custom is not None:
            encoded = flexbuffers.Dumps(custom) if isinstance(custom, dict) else custom
            operator.customOptions = np.frombuffer(bytes(encoded), np.uint8)
        self.table.operators.append(operator)
        return outputs if isinstance(out, list) else outputs[0]

    def returns(self, *tensors):
        self.table.outputs = [tensor.index for tensor in tensors]
        return self.index


def set_options(operator, kind, fields):
    if kind in CIRCLE_OPTIONS:
        operator.builtinOptionsType = CIRCLE_OPTIONS[kind]
        operator.builtinOptions = CircleOptions(**fields)
        return
    name = f"{kind}Options"
    options = getattr(schema, f"{name}T")(**fields)
    if hasattr(schema.BuiltinOptions, name):
        operator.builtinOptionsType = getattr(schema.BuiltinOptions, name)
        operator.builtinOptions = options
    else:
        operator.builtinOptions2Type = getattr(schema.BuiltinOptions2, name)
        operator.builtinOptions2 = options


class Model(Subgraph):
    """A model, and its main subgraph."""

    def __init__(self):
        self.file = schema.ModelT(
            version=3, operatorCodes=[], subgraphs=[], buffers=[schema.BufferT()]
        )
        self.codes = []
        super().__init__(self)

    def subgraph(self):
        return Subgraph(self)

    def buffer(self, content):
        self.file.buffers.append(schema.BufferT(data=np.frombuffer(content, np.uint8)))
        return len(self.file.buffers) - 1

    def operator_code(self, name):
        if name not in self.codes:
            custom = schema.BuiltinOperator.CUSTOM
            number = CIRCLE_CODES.get(name, getattr(schema.BuiltinOperator, name, custom))
            self.codes.append(name)
            version = 2 if name == "BROADCAST_TO" else 1  # the lowest that LiteRT has
            text = name if number == custom else None
            self.file.operatorCodes.append(
                schema.OperatorCodeT(min(number, 127), text, version, number)
            )
        return self.codes.index(name)

    def signature(self, key, subgraph, inputs, outputs):
        def aliases(tensors):
            return [schema.TensorMapT(name, tensor.index) for name, tensor in tensors.items()]

        definition = schema.SignatureDefT(aliases(inputs), aliases(outputs), key, subgraph.index)
        self.file.signatureDefs = [*(self.file.signatureDefs or []), definition]

    def write(self, path):
        circle = any(code in CIRCLE_CODES for code in self.codes)
        path.write_bytes(pack(self.file, b"CIR0" if circle else b"TFL3"))
        return path


def pack(model, identifier=b"TFL3"):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), identifier)
    return bytes(builder.Output())


def unpack(path):
    return schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)


def weights_of(path):
    """The float constants of a file, by name."""
    model = unpack(path)
    types = {schema.TensorType.FLOAT32: np.float32, schema.TensorType.FLOAT16: np.float16}
    return {
        tensor.name.decode(): model.buffers[tensor.buffer].data.view(types[tensor.type])
        for subgraph in model.subgraphs
        for tensor in subgraph.tensors
        if tensor.type in types and model.buffers[tensor.buffer].data is not None
    }


def c_struct(*integers):
    return struct.pack(f"<{len(integers)}i", *integers)
