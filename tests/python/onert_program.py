"""A program for onert's own Python package. It knows nothing of the library under that."""

import sys

import numpy as np
import onert
from onert.native import libnnfw_api_pybind as native


def infer(model, x):
    return {"y": onert.infer.session(model).infer([x])[0]}


def train(model, x, y, options, out, checkpoint=None):
    """With no options, they are the model's."""
    session = native.experimental.nnfw_session(model, "train")
    info = session.train_get_traininfo()
    if options != "-":
        loss, reduction, optimizer, info.num_of_trainable_ops = map(int, options.split(","))
        info.learning_rate, info.batch_size = 0.002, len(x)
        info.loss_info.loss = native.loss(loss)
        info.loss_info.reduction_type = native.loss_reduction(reduction)
        info.opt = native.optimizer(optimizer)
        session.train_set_traininfo(info)
    session.train_prepare()
    if checkpoint:
        session.train_import_checkpoint(checkpoint)
    session.train_set_input(0, x)
    session.train_set_expected(0, y)
    session.train_set_output(0, output := np.zeros_like(y))
    losses, outputs = [], []
    for _ in range(4):
        session.train(True)
        losses.append(session.train_get_loss(0))
        outputs.append(output.copy())
    # The binding frees a path before it passes it on, which only one of under 16 bytes survives.
    session.train_export_circle(f"{out}.circle")
    session.train_export_checkpoint(f"{out}.ckpt")
    return {"losses": losses, "first_output": outputs[0]}


def main(task, model, data, out, options="", *checkpoint):
    data = np.load(data)
    if task == "infer":
        results = infer(model, data["x"][:1])
    else:
        results = train(model, data["x"], data["y"], options, out, *checkpoint)
    with open("/proc/self/maps") as maps:
        np.savez(out, is_snugfit="libsnugfit_nnfw" in maps.read(), **results)


if __name__ == "__main__":
    main(*sys.argv[1:])
