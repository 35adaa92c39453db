"""Times one Adam step in TensorFlow at its best: a traced graph, without XLA."""

from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from bench import keras_networks, peer
from bench.workloads import LEARNING_RATE, WORKLOADS, Workload


def export(workload: Workload, path: Path) -> None:
    model = keras_networks.build(workload, batch=1)
    random = np.random.default_rng(0)
    for variable in model.trainable_variables:
        if variable.name == "bias":  # the converter drops or merges biases that are all zero
            variable.assign(random.normal(0, 0.01, variable.shape))
    path.write_bytes(tf.lite.TFLiteConverter.from_keras_model(model).convert())


def training_step(workload: Workload) -> Callable[[], float]:
    model = keras_networks.build(workload)
    weights = model.trainable_variables
    optimizer = keras.optimizers.Adam(LEARNING_RATE)
    optimizer.build(weights)

    def step(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(y, model(x)))
        optimizer.apply(tape.gradient(loss, weights), weights)
        return loss

    x, y = map(tf.constant, workload.samples(workload.batch))
    graph = tf.function(step).get_concrete_function(x, y)
    return lambda: float(graph(x, y))


def main() -> None:
    arguments = peer.parse_arguments(__doc__, "--export", "write a TFLite file at batch 1 instead")
    workload = WORKLOADS[arguments.workload]
    if arguments.export:
        export(workload, arguments.export)
    else:
        peer.report_step_time(training_step(workload), arguments.seconds)


if __name__ == "__main__":
    main()
