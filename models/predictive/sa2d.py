"""SA²D's network (MSAD, appendix D): a U-Net with a ConvLSTM predicts the next frame."""

from itertools import pairwise

from models.predictive import unet
from models.predictive.unet import Levels, Net, Tensor

SEEN, STRIDE_S = 4, 0.1
SHOTS = 10  # K: the samples that a camera adapts from.
SMALL, PAPER = Levels((16, 32, 32), (0, 0, 0)), Levels((64, 128, 256, 512), (1, 1, 1, 1))
CHANGE_GAIN = 4.0


def predict(net: Net, seen: Tensor, *, paper: bool) -> Tensor:
    """From (batch, SEEN, height, width), oldest first, to (batch, 1, height, width)."""
    levels = PAPER if paper else SMALL
    frames, width = [net.channels(seen, step, step + 1) for step in range(SEEN)], levels.widths[-1]
    hidden = cell = None
    for before, frame in pairwise(frames):
        found = unet.encode(net, "next", net.join(frame - 0.5, (frame - before) * CHANGE_GAIN), levels)
        gates = net.conv(found[-1], "lstm.input", 4 * width)
        gates = gates if hidden is None else gates + net.conv(hidden, "lstm.hidden", 4 * width)
        write, keep, show, news = (net.channels(gates, part * width, (part + 1) * width) for part in range(4))
        fresh = net.act("sigmoid", write) * net.act("tanh", news)
        cell = fresh if cell is None else fresh + net.act("sigmoid", keep) * cell
        hidden = net.act("sigmoid", show) * net.act("tanh", cell)
    return frames[-1] + unet.decode(net, "next", [*found[:-1], found[-1] + hidden], levels, 1)
