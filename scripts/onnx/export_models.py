"""Exports small models with random weights by both of PyTorch's exporters, with PyTorch's outputs and gradients.

Usage: export_models.py FOLDER [NAME...]
"""
import sys
import warnings
from pathlib import Path

import torch
import torchvision.models as vision
import transformers as hf
from safetensors.torch import save_file
from torch import nn

warnings.simplefilter("ignore")
SIZES = dict(hidden_size=32, num_hidden_layers=1, num_attention_heads=4, intermediate_size=48)
WORDS = dict(SIZES, vocab_size=50, max_position_embeddings=64)
WAVES = dict(conv_dim=[8, 8], conv_stride=[5, 2], conv_kernel=[10, 3], num_conv_pos_embeddings=8, num_conv_pos_embedding_groups=4)


class Recurrent(nn.Module):
    def __init__(self, kind, **options):
        super().__init__()
        self.rnn = kind(6, 8, batch_first=True, **options)

    def forward(self, x):
        return self.rnn(x)[0]


class Hub(nn.Module):
    """A model of transformers with positional inputs and one output."""

    def __init__(self, model, *names):
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *inputs):
        return self.model(**dict(zip(self.names, inputs)))[0]


def images(side):
    return lambda batch, _: (torch.randn(batch, 3, side, side),)


def tokens(batch, length):
    mask = torch.ones(batch, length, dtype=torch.int64)
    mask[0, -2:] = 0
    return torch.randint(3, 50, (batch, length)), mask


def text(kind, config):
    return Hub(kind(config), "input_ids", "attention_mask"), tokens, True


def pictures(kind, config, side):
    return Hub(kind(config), "pixel_values"), images(side), False


def generator():
    return nn.Sequential(
        *[nn.ReflectionPad2d(1), nn.Conv2d(3, 16, 3), nn.InstanceNorm2d(16, affine=True), nn.PReLU(16)],
        *[nn.ConvTranspose2d(16, 16, 4, 2, 1), nn.GroupNorm(4, 16), nn.Mish(), nn.PixelShuffle(2)],
        *[nn.Upsample(scale_factor=1.5, mode="bicubic"), nn.AvgPool2d(3, 2, 1, ceil_mode=True), nn.Softplus()],
    )


def waves(batch, length):
    return (torch.randn(batch, 40 * length),)


def sequences(batch, length):
    return (torch.randn(batch, length, 6),)


def decoder_ids(batch):
    return torch.randint(3, 50, (batch, 5))


# Each gives a model, a maker of inputs for a batch size and a length, and whether axis 1 of its inputs is open.
MODELS = {
    "resnet": lambda: (vision.ResNet(vision.resnet.BasicBlock, [1, 1, 1, 1], 10), images(64), False),
    "bert": lambda: text(hf.BertModel, hf.BertConfig(**WORDS)),
    "lstm": lambda: (Recurrent(nn.LSTM, num_layers=2, bidirectional=True), sequences, False),
    "gru": lambda: (Recurrent(nn.GRU), sequences, False),
    "mobilenet3": lambda: (vision.mobilenet_v3_small(num_classes=10), images(64), False),
    "gpt2": lambda: text(hf.GPT2LMHeadModel, hf.GPT2Config(**WORDS, tie_word_embeddings=False, use_cache=False)),
    "llama": lambda: text(hf.LlamaForCausalLM, hf.LlamaConfig(**WORDS, num_key_value_heads=2, use_cache=False)),
    "t5": lambda: text(hf.T5EncoderModel, hf.T5Config(vocab_size=50, d_model=32, d_kv=8, d_ff=48, num_layers=1, num_heads=4)),
    "deberta": lambda: text(hf.DebertaV2Model, hf.DebertaV2Config(**WORDS, relative_attention=True, position_buckets=8, pos_att_type=["p2c", "c2p"])),
    "vit": lambda: (vision.VisionTransformer(32, 8, 1, 4, 32, 48, num_classes=10), images(32), False),
    "swin": lambda: (vision.SwinTransformer([4, 4], 16, [2, 1], [2, 4], [3, 3], num_classes=10), images(32), False),
    "convnext": lambda: (Hub(hf.ConvNextV2Model(hf.ConvNextV2Config(num_stages=2, hidden_sizes=[8, 16], depths=[1, 1])), "pixel_values"), images(32), False),
    "squeezenet": lambda: (vision.squeezenet1_1(num_classes=10), images(64), False),
    "shufflenet": lambda: (vision.ShuffleNetV2([2, 2, 2], [8, 16, 32, 64, 64], 10), images(64), False),
    "segformer": lambda: (Hub(hf.SegformerForSemanticSegmentation(hf.SegformerConfig(num_encoder_blocks=2, depths=[1, 1], sr_ratios=[2, 1], hidden_sizes=[8, 16], patch_sizes=[7, 3], strides=[4, 2], num_attention_heads=[1, 2], mlp_ratios=[2, 2], decoder_hidden_size=16)), "pixel_values"), images(32), False),
    "wav2vec2": lambda: (Hub(hf.Wav2Vec2Model(hf.Wav2Vec2Config(**SIZES, **WAVES)), "input_values"), waves, True),
    "whisper": lambda: (Hub(hf.WhisperModel(hf.WhisperConfig(vocab_size=50, num_mel_bins=8, d_model=32, encoder_layers=1, decoder_layers=1, encoder_attention_heads=4, decoder_attention_heads=4, encoder_ffn_dim=48, decoder_ffn_dim=48, max_source_positions=10, max_target_positions=16, pad_token_id=0, bos_token_id=1, eos_token_id=2, decoder_start_token_id=1, use_cache=False)), "input_features", "decoder_input_ids"), lambda batch, _: (torch.randn(batch, 8, 20), decoder_ids(batch)), False),
    "densenet": lambda: (vision.DenseNet(8, (2, 2), 16, num_classes=10), images(32), False),
    "regnet": lambda: (vision.RegNet(vision.regnet.BlockParams([1, 2], [16, 32], [8, 8], [1.0, 1.0], [2, 2], 0.25), 10), images(32), False),
    "mobilevit": lambda: pictures(hf.MobileViTModel, hf.MobileViTConfig(image_size=64, hidden_sizes=[16, 16, 16], neck_hidden_sizes=[8, 8, 8, 16, 16, 16, 32]), 64),
    "dinov2": lambda: pictures(hf.Dinov2Model, hf.Dinov2Config(**SIZES, image_size=48, patch_size=8), 32),
    "poolformer": lambda: pictures(hf.PoolFormerModel, hf.PoolFormerConfig(num_encoder_blocks=2, depths=[1, 1], hidden_sizes=[8, 16]), 32),
    "bloom": lambda: text(hf.BloomModel, hf.BloomConfig(vocab_size=50, hidden_size=32, n_layer=1, n_head=4, use_cache=False)),
    "mpnet": lambda: text(hf.MPNetModel, hf.MPNetConfig(**WORDS)),
    "convbert": lambda: text(hf.ConvBertModel, hf.ConvBertConfig(**WORDS, embedding_size=32, conv_kernel_size=3)),
    "mamba": lambda: (Hub(hf.MambaModel(hf.MambaConfig(vocab_size=50, hidden_size=16, state_size=4, num_hidden_layers=1, use_cache=False)), "input_ids"), lambda batch, _: tokens(batch, 7)[:1], False),
    "wavlm": lambda: (Hub(hf.WavLMModel(hf.WavLMConfig(**SIZES, **WAVES)), "input_values"), waves, True),
    "transformer": lambda: (nn.TransformerEncoder(nn.TransformerEncoderLayer(6, 2, 16, batch_first=True), 1), sequences, False),
    "rnn": lambda: (Recurrent(nn.RNN, nonlinearity="relu", bidirectional=True), sequences, False),
    "generator": lambda: (generator(), images(8), False),
}


def export(name, folder):
    torch.manual_seed(0)
    model, inputs_for, has_open_length = MODELS[name]()
    model.eval()
    with torch.no_grad():
        # Exporters merge weights that are equal, as fresh biases and scales are.
        for key, x in model.state_dict().items():
            if x.is_floating_point() and "relative_position_index" not in key:
                x.add_(0.05 * torch.rand_like(x) if "running_var" in key else 0.02 * torch.randn_like(x))
    traced, inputs = inputs_for(2, 7), inputs_for(3, 9 if has_open_length else 7)
    names = [f"input{i}" for i in range(len(inputs))]
    axes = {0: "batch", 1: "length"} if has_open_length else {0: "batch"}
    shared = dict(input_names=names, output_names=["output"])
    open_axes = tuple({axis: torch.export.Dim.DYNAMIC for axis in axes} for _ in names)
    exporters = {
        "script": dict(dynamo=False, dynamic_axes=dict.fromkeys(names, axes), do_constant_folding=False, opset_version=17 if len(name) % 2 else 14),
        "dynamo": dict(dynamo=True, dynamic_shapes=(open_axes,) if isinstance(model, Hub) else open_axes, verbose=False),
    }
    for exporter, options in exporters.items():
        try:
            torch.onnx.export(model, traced, folder / f"{name}.{exporter}.onnx", **shared, **options)
        except Exception as error:
            print(f"{name}: the {exporter} exporter failed: {str(error)[:200]}", flush=True)
    expected = dict(zip(names, inputs))
    for x in inputs:
        x.requires_grad_(x.is_floating_point())
    output = model(*inputs)
    seed = torch.randn(output.shape)
    output.backward(seed)
    for key, x in [*zip(names, inputs), *model.named_parameters()]:
        if x.grad is not None:
            expected |= {f"gradient/{key}": x.grad, f"value/{key}": x}
    expected |= {"output": output, "seed": seed}
    save_file({key: x.detach().clone().contiguous() for key, x in expected.items()}, folder / f"{name}.safetensors")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[2:] or MODELS:
        export(name, folder)
