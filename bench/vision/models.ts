// Convolutional nets, written as a user would write them. peers/vision.py has the same in PyTorch.
import * as pb from "pullback";
import * as nn from "pullback/nn";

class ConvNorm extends nn.Module {
  conv: nn.Conv2d;
  norm: nn.BatchNorm2d;

  constructor(inputs: number, outputs: number, size: number, options?: nn.ConvOptions) {
    super();
    this.conv = new nn.Conv2d(inputs, outputs, size, { padding: size >> 1, bias: false, ...options });
    this.norm = new nn.BatchNorm2d(outputs);
  }

  forward(x: pb.Tensor): pb.Tensor {
    return this.norm.forward(this.conv.forward(x));
  }
}

class InvertedResidual extends nn.Module {
  layers: ConvNorm[];
  project: ConvNorm;
  hasShortcut: boolean;

  constructor(inputs: number, outputs: number, stride: number, expansion: number) {
    super();
    const width = inputs * expansion;
    const expand = expansion > 1 ? [new ConvNorm(inputs, width, 1)] : [];
    this.layers = [...expand, new ConvNorm(width, width, 3, { stride, groups: width })];
    this.project = new ConvNorm(width, outputs, 1);
    this.hasShortcut = stride === 1 && inputs === outputs;
  }

  forward(x: pb.Tensor): pb.Tensor {
    const y = this.project.forward(this.layers.reduce((z, layer) => nn.relu6(layer.forward(z)), x));
    return this.hasShortcut ? y.add(x) : y;
  }
}

/** The expansion, the channels, the number of blocks and the first one's stride. */
const STAGES = [
  [1, 16, 1, 1],
  [6, 24, 2, 2],
  [6, 32, 3, 2],
  [6, 64, 4, 2],
  [6, 96, 3, 1],
  [6, 160, 3, 2],
  [6, 320, 1, 1],
];

/** MobileNetV2, for 1,000 classes. */
export class MobileNet extends nn.Module {
  stem = new ConvNorm(3, 32, 3, { stride: 2 });
  blocks = STAGES.flatMap(([expansion, channels, count, stride], stage) =>
    Array.from({ length: count }, (_, i) =>
      i === 0
        ? new InvertedResidual(STAGES[stage - 1]?.[1] ?? 32, channels, stride, expansion)
        : new InvertedResidual(channels, channels, 1, expansion),
    ),
  );
  last = new ConvNorm(320, 1280, 1);
  classify = new nn.Linear(1280, 1000);

  forward(images: pb.Tensor): pb.Tensor {
    const features = this.blocks.reduce((x, block) => block.forward(x), nn.relu6(this.stem.forward(images)));
    return this.classify.forward(nn.relu6(this.last.forward(features)).mean([2, 3]));
  }
}

class DoubleConv extends nn.Module {
  layers: ConvNorm[];

  constructor(inputs: number, outputs: number) {
    super();
    this.layers = [new ConvNorm(inputs, outputs, 3), new ConvNorm(outputs, outputs, 3)];
  }

  forward(x: pb.Tensor): pb.Tensor {
    return this.layers.reduce((y, layer) => layer.forward(y).relu(), x);
  }
}

/** A U-Net of three levels, which gives each pixel scores for 4 classes. */
export class UNet extends nn.Module {
  down: DoubleConv[];
  enlarge: nn.ConvTranspose2d[];
  up: DoubleConv[];
  classify: nn.Conv2d;

  constructor(width: number) {
    super();
    this.down = [new DoubleConv(3, width), new DoubleConv(width, 2 * width), new DoubleConv(2 * width, 4 * width)];
    this.enlarge = [2, 1].map((n) => new nn.ConvTranspose2d(2 * n * width, n * width, 2, { stride: 2 }));
    this.up = [2, 1].map((n) => new DoubleConv(2 * n * width, n * width));
    this.classify = new nn.Conv2d(width, 4, 1);
  }

  forward(images: pb.Tensor): pb.Tensor {
    const fine = this.down[0].forward(images);
    const coarse = this.down[1].forward(nn.maxPool2d(fine, 2));
    const y = [coarse, fine].reduce(
      (x, skip, i) => this.up[i].forward(pb.concatenate([skip, this.enlarge[i].forward(x)], 1)),
      this.down[2].forward(nn.maxPool2d(coarse, 2)),
    );
    return this.classify.forward(y);
  }
}
