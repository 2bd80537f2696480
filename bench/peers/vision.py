"""The nets of ../vision/models.ts."""
import torch
import torch.nn.functional as F
from torch import nn


def mobilenet_module():
    import torchvision

    model, x = torchvision.models.mobilenet_v2().eval(), torch.randn(1, 3, 224, 224)
    return torch.no_grad()(lambda: model(x)[0, 0].item())


def double_conv(inputs, outputs):
    def unit(channels):
        return nn.Conv2d(channels, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()

    return nn.Sequential(*unit(inputs), *unit(outputs))


class UNet(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.down = nn.ModuleList(double_conv(*sizes) for sizes in [(3, width), (width, 2 * width), (2 * width, 4 * width)])
        self.enlarge = nn.ModuleList(nn.ConvTranspose2d(2 * n * width, n * width, 2, stride=2) for n in (2, 1))
        self.up = nn.ModuleList(double_conv(2 * n * width, n * width) for n in (2, 1))
        self.classify = nn.Conv2d(width, 4, 1)

    def forward(self, images):
        fine = self.down[0](images)
        coarse = self.down[1](F.max_pool2d(fine, 2))
        x = self.down[2](F.max_pool2d(coarse, 2))
        for skip, enlarge, up in zip([coarse, fine], self.enlarge, self.up):
            x = up(torch.cat([skip, enlarge(x)], 1))
        return self.classify(x)
