"""Writes the models that the suite "onnx" times, with random weights, into out/onnx."""
from pathlib import Path

import torch
import torchvision
import transformers


class Encoder(torch.nn.Module):
    def __init__(self):
        super().__init__()
        sizes = dict(hidden_size=384, num_hidden_layers=6, num_attention_heads=12, intermediate_size=1536)
        self.bert = transformers.BertModel(transformers.BertConfig(**sizes), add_pooling_layer=False)

    def forward(self, input_ids, attention_mask):
        return self.bert(input_ids, attention_mask)[0]


folder = Path(__file__).parents[2] / "out/onnx"
folder.mkdir(parents=True, exist_ok=True)
image = {"pixels": torch.randn(1, 3, 224, 224)}
tokens = {name: torch.ones(8, 128, dtype=torch.int64) for name in ["input_ids", "attention_mask"]}
for name, model, inputs in [
    ("resnet18", torchvision.models.resnet18(), image),
    ("mobilenet", torchvision.models.mobilenet_v2(), image),
    ("minilm", Encoder(), tokens),
]:
    path = folder / f"{name}.onnx"
    torch.onnx.export(model.eval(), tuple(inputs.values()), path, input_names=list(inputs), external_data=False, verbose=False)
