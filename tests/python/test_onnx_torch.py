"""One SGD step on a model exported from PyTorch moves its weights as PyTorch moves them."""

import warnings

import numpy as np
import pytest
import torch
import torchvision
from onnx_tools import read_weights, train
from torch import nn
from torch.nn import functional

CLASSES = 5
LEARNING_RATE = 0.5


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.down = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU())
        self.middle = nn.Sequential(nn.Conv2d(8, 12, 3, padding=1), nn.GroupNorm(3, 12), nn.SiLU())
        self.bottom = nn.Sequential(nn.Conv2d(12, 12, 3, 2, 1), nn.PReLU(12))
        self.up = nn.ConvTranspose2d(24, 8, 2, stride=2)
        self.head = nn.Sequential(nn.InstanceNorm2d(16, affine=True), nn.Conv2d(16, 2, 1))

    def forward(self, x):
        top = self.down(x)
        middle = self.middle(functional.max_pool2d(top, 2))
        bottom = functional.interpolate(self.bottom(middle), scale_factor=2, mode="bilinear")
        return self.head(torch.cat([top, self.up(torch.cat([middle, bottom], 1))], 1))


class Recurrent(nn.Module):
    def __init__(self, kind, bidirectional):
        super().__init__()
        self.embedding = nn.Embedding(30, 8)
        self.layers = kind(8, 12, num_layers=2, batch_first=True, bidirectional=bidirectional)
        self.head = nn.Linear(24 if bidirectional else 12, CLASSES)

    def forward(self, tokens):
        return self.head(self.layers(self.embedding(tokens))[0][:, -1])


class Bert(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(30, 16)
        self.positions = nn.Embedding(12, 16)
        self.norm = nn.LayerNorm(16)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(16, 4, 32, activation="gelu", batch_first=True)
            for _ in range(2)
        )
        self.head = nn.Sequential(nn.Linear(16, 16), nn.Tanh(), nn.Linear(16, CLASSES))

    def forward(self, tokens):
        x = self.norm(self.words(tokens) + self.positions(torch.arange(tokens.shape[1])))
        for layer in self.layers:
            x = layer(x, src_key_padding_mask=tokens == 29)
        return self.head(x[:, 0])


def mobilenet():
    model = torchvision.models.mobilenet_v3_small(num_classes=CLASSES, width_mult=0.5)
    # Statistics from data keep the activations from fading away, layer by layer.
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1
    model(torch.randn(16, 3, 64, 64))
    return model


def images(size):
    return lambda: torch.randn(4, 3, size, size)


def tokens():
    return functional.pad(torch.randint(29, (4, 7)), (0, 2), value=29)


MODELS = {
    "mobilenet_v3": (mobilenet, images(64), 17),
    "unet": (UNet, images(16), 17),
    "lstm": (lambda: Recurrent(nn.LSTM, False), tokens, 17),
    "bidirectional_lstm": (lambda: Recurrent(nn.LSTM, True), tokens, 17),
    "bidirectional_gru": (lambda: Recurrent(nn.GRU, True), tokens, 17),
    "bert_decomposed": (Bert, tokens, 14),
    "bert": (Bert, tokens, 20),
}


def export(model, x, path, opset, folds):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            model,
            (x[:1],),
            path,
            input_names=["x"],
            output_names=["y"],
            dynamic_axes={"x": {0: "batch"}, "y": {0: "batch"}},
            opset_version=opset,
            do_constant_folding=folds,
            dynamo=False,
        )
    return path


# A step on weights with batch norm folded into them is another step, so those are not compared.
@pytest.mark.parametrize(
    ("name", "folds"),
    [(name, False) for name in MODELS]
    + [("lstm", True), ("bidirectional_gru", True), ("bert_decomposed", True)],
)
def test_one_step_matches_pytorch(snugfit, tmp_path, name, folds):
    torch.manual_seed(0)
    make_model, make_inputs, opset = MODELS[name]
    model, x = make_model().eval(), make_inputs()
    original = export(model, x, tmp_path / "original.onnx", opset, folds)

    prediction = model(x)
    if prediction.dim() == 2:
        y = torch.randint(CLASSES, (len(x),))
        loss = functional.cross_entropy(prediction, y)
    else:
        y = torch.randn_like(prediction)
        loss = functional.mse_loss(prediction, y)
    loss.backward()
    largest_step = LEARNING_RATE * max(p.grad.abs().max().item() for p in model.parameters())
    torch.optim.SGD(model.parameters(), LEARNING_RATE).step()
    expected = read_weights(export(model, x, tmp_path / "expected.onnx", opset, folds))

    tuned = tmp_path / "tuned.onnx"
    options = ["--steps", 1, "--optimizer", "sgd", "--lr", LEARNING_RATE, "--train", "all"]
    report = train(snugfit, original, {"x": x.numpy(), "y": y.numpy()}, tuned, *options)
    assert report["first_loss"] == pytest.approx(loss.item(), rel=1e-4)
    found = read_weights(tuned)
    for weight, values in expected.items():
        np.testing.assert_allclose(
            found[weight], values, rtol=1e-5, atol=1e-4 * largest_step, err_msg=weight
        )
