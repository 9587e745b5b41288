"""A network in words, for the commands and the report."""

from typing import Any

from xnorforge.model.encoding import raster_order
from xnorforge.model.feed import Feed
from xnorforge.model.levels import bit_width
from xnorforge.model.network import BitsHead, ClassHead, CutEncoder, Layer, Network
from xnorforge.model.raw_feed import RawFeed
from xnorforge.model.windows import Image

ARITHMETIC = "{weight_bits}-bit weights on {input_bits}-bit inputs, giving {gives}"
MOST_LISTED_FEATURES = 64


def describe_layers(network: Network) -> list[dict[str, Any]]:
    """One for each matrix of weights. A class's scale counts as part of its weights."""
    gives = [
        f"{n} levels" if (n := layer.levels.count) > 2 else "signs" for layer in network.layers
    ]
    layers = [
        {
            "inputs": weights.shape[1],
            "neurons": len(weights),
            "weight_bits": bit_width(weights),
            "input_bits": reads.bits,
            "gives": outputs,
        }
        for weights, reads, outputs in zip(
            network.scaled_matrices, network.input_levels, [*gives, "scores"], strict=False
        )
    ]
    for facts, layer, image in zip(layers, network.convolutions, network.images, strict=False):
        facts |= layer.geometry | {"images": [image, *layer.images(image)]}
    return layers


def layer_lines(network: Network) -> list[str]:
    """A line for each matrix of weights, and after it one for each of its pools."""
    lines = []
    for number, facts in enumerate(describe_layers(network)):
        arithmetic = ARITHMETIC.format(**facts)
        if "images" not in facts:
            lines.append(_line(network, facts["inputs"], facts["neurons"], arithmetic))
            continue
        layer, images = network.layers[number], facts["images"]
        steps = [f"{_convolution(layer, images[0])}; {arithmetic}", *map(str, layer.pools)]
        lines += [_line(network, *step) for step in zip(images, images[1:], steps, strict=False)]
    return lines


def _convolution(layer: Layer, image: Image) -> str:
    is_padded = layer.window and layer.window.reads_padding(image)
    return f"convolution {layer.window}" + (f" with {layer.fill}" if is_padded else "")


def _line(network: Network, reads: Image | int, gives: Image | int, how: str) -> str:
    before, after = (10, 10) if network.image else (7, 6)
    return f"{reads!s:>{before}} to {gives!s:<{after}} {how}"


def describe_encoder(network: Network) -> str:
    encoder = network.encoder
    if isinstance(encoder, CutEncoder):
        cuts = encoder.cuts.shape[1]
        code = "one bit each" if cuts == 1 else f"a thermometer of {cuts} cuts each"
    else:
        code = f"{'signed' if encoder.signed else 'unsigned'} {encoder.bits}-bit integers"
    scale = "unknown" if network.input_scale is None else network.input_scale
    order = f", channels {'first' if network.channels_first else 'last'}" if network.image else ""
    return (
        f"{encoder.features} features{order}, {code}; scale {scale}, offset {network.input_offset}"
    )


def describe_raw_inputs(feed: Feed) -> list[str]:
    """The format, and then each feature's own formula if there are few and they differ."""
    if not isinstance(feed, RawFeed):
        return []
    format, network = feed.format, feed.network
    if format.is_uniform or feed.features > MOST_LISTED_FEATURES:
        return [str(format)]
    names = feature_names(network)
    order = enumerate(raster_order(network))
    return [str(format), *(f"{names[feature]}: {format.formula(n)}" for n, feature in order)]


def feature_names(network: Network) -> list[str]:
    """Each fits on a line of ASCII, whatever the table's header held."""
    names = [
        f"{column.name} = {category}" if category else column.name
        for column in network.columns
        for category in (column.categories or ("",))[: column.features]
    ]
    names = names or [""] * network.encoder.features
    return [ascii(name) if name else f"feature {n}" for n, name in enumerate(names, 1)]


def describe_head(network: Network) -> str:
    kind = {BitsHead: "bits", ClassHead: "classes"}.get(type(network.head), "real values")
    return f"{network.widths[-1]} {kind}"
