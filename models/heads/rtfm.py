"""RTFM (Tian et al., 2021), MSAD's weakly supervised benchmark. Its temporal network sees no later look here."""

from models.heads import layers
from models.heads.layers import Array, Shapes, Weights, dense, relu
from models.heads.manifest import Manifest

WINDOW, DILATIONS, SMALL_WIDTH = 32, (1, 2, 4), 128


def shapes(manifest: Manifest) -> Shapes:
    width = manifest.width if manifest.paper else SMALL_WIDTH
    part, first, second = width // 4, *((512, 128) if manifest.paper else (64, 32))
    return layers.dense_shapes(
        **({} if manifest.paper else {"reduce": (manifest.width, width)}),
        **{f"dilated{each}": (3 * width, part) for each in DILATIONS},
        thin=(width, part),
        query=(part, part),
        key=(part, part),
        value=(part, part),
        fuse=(4 * part, width),
        first=(width, first),
        second=(first, second),
        out=(second, 1),
    )


def temporal(weights: Weights, x: Array) -> Array:
    """Dilated convolutions beside self-attention, over standardised (..., looks, width)."""
    xp = layers.library(x)
    x = relu(dense(weights, "reduce", x)) if "reduce.w" in weights else x
    at = xp.arange(x.shape[-2], device=x.device)
    parts = [
        relu(
            dense(
                weights,
                f"dilated{each}",
                xp.concatenate([x[..., (at - back * each).clip(min=0), :] for back in range(3)], axis=-1),
            )
        )
        for each in DILATIONS
    ]
    thin, age = relu(dense(weights, "thin", x)), at[:, None] - at
    likeness = dense(weights, "query", thin) @ dense(weights, "key", thin).swapaxes(-1, -2) / thin.shape[-1] ** 0.5
    attention = layers.softmax(xp.where((age >= 0) & (age < WINDOW), likeness, -1e9))
    parts.append(thin + attention @ dense(weights, "value", thin))
    return x + relu(dense(weights, "fuse", xp.concatenate(parts, axis=-1)))


def classify(weights: Weights, features: Array) -> Array:
    """One logit for each look."""
    return dense(weights, "out", relu(dense(weights, "second", relu(dense(weights, "first", features)))))[..., 0]
