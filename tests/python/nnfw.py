"""The C API through ctypes, with layouts and numbers written down apart from the headers."""

import ctypes as c
from pathlib import Path

import numpy as np
from conftest import Program

BUILD = Path(Program.path).parent
OK, ERROR, NULL, STATE, MEMORY, TOO_SMALL, DEPRECATED = range(7)
MSE, CCE = MEAN, SUM = SGD, ADAM = 1, 2
DTYPES = ["float32", "int32", "uint8", "bool", "uint8", "int64", "int8", "int16"]


class TensorInfo(c.Structure):
    _fields_ = [("dtype", c.c_int), ("rank", c.c_int32), ("dims", c.c_int32 * 6)]

    @classmethod
    def of(cls, shape):
        return cls(0, len(shape), tuple(shape))

    @property
    def shape(self):
        return tuple(self.dims[: self.rank])


class TrainInfo(c.Structure):
    _fields_ = [("rate", c.c_float)] + [
        (name, c.c_int32) for name in ("batch", "loss", "reduction", "optimizer", "trainable")
    ]

    def __iter__(self):
        return (getattr(self, name) for name, _ in self._fields_)


class Failure(Exception):
    def __init__(self, status, message):
        super().__init__(message)
        self.status = status


def as_argument(value):
    if isinstance(value, str | Path):
        return str(value).encode()
    if isinstance(value, np.ndarray):
        return c.c_void_p(value.ctypes.data)
    if isinstance(value, c.Structure | c.c_uint32 | c.c_char_p):
        return c.byref(value)
    return c.c_float(value) if isinstance(value, float) else value


class Session:
    """session.prepare() calls nnfw_prepare, and session.snugfit_train_save() that function."""

    def __init__(self, model=None, library=BUILD / "libsnugfit_nnfw.so"):
        self.library, self.handle, self.held = c.CDLL(library), c.c_void_p(), {}
        assert self.library.nnfw_create_session(c.byref(self.handle)) == OK
        if model:
            self.load_model_from_file(model)

    def close(self):
        handle, self.handle = self.handle, None
        return self.library.nnfw_close_session(handle)

    __del__ = close

    def __getattr__(self, name):
        function = getattr(self.library, name if name.startswith("snugfit") else f"nnfw_{name}")

        def call(*arguments):
            if status := function(self.handle, *map(as_argument, arguments)):
                text = c.create_string_buffer(1000)
                self.library.nnfw_get_last_error_message(self.handle, text, c.c_size_t(1000))
                raise Failure(status, text.value.decode())

        return call

    def count(self, name, *arguments):
        getattr(self, name)(*arguments, number := c.c_uint32())
        return number.value

    def info(self, side, index=0):
        getattr(self, f"{side}_tensorinfo")(index, info := TensorInfo())
        return info

    def train_info(self):
        self.train_get_traininfo(info := TrainInfo())
        return tuple(info)

    def bind(self, name, index, array):
        self.held[name, index] = array
        getattr(self, name)(index, 0, array, c.c_size_t(array.nbytes))
        return array

    def bind_outputs(self, name="set_output"):
        infos = [self.info("output", index) for index in range(self.count("output_size"))]
        arrays = [np.zeros(info.shape, DTYPES[info.dtype]) for info in infos]
        return [self.bind(name, index, array) for index, array in enumerate(arrays)]

    def infer(self, *inputs):
        for index, array in enumerate(inputs):
            self.bind("set_input", index, array)
        outputs = self.bind_outputs()
        self.run()
        return outputs

    def start(self, rate=0.1, batch=1, loss=MSE, reduction=MEAN, optimizer=SGD, trainable=-1):
        self.train_set_traininfo(TrainInfo(rate, batch, loss, reduction, optimizer, trainable))
        self.train_prepare()
        return self

    def step(self, x, *targets, update=True):
        """The loss of the first output."""
        self.train_set_input(0, x, None)
        for index, target in enumerate(targets):
            self.train_set_expected(index, target, None)
        self.train(update)
        return self.loss(0)

    def loss(self, index):
        self.train_get_loss(index, loss := np.zeros(1, np.float32))
        return float(loss[0])
