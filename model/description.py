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
# A share of zero weights that is worth a mention.
SPARSE = 0.5


def describe_layers(network: Network) -> list[dict[str, Any]]:
    """One for each layer, and for a head with weights. A class's scale counts as part of those."""
    gives = [
        f"{n} levels" if (n := layer.levels.count) > 2 else "signs" for layer in network.layers
    ]
    layers: list[dict[str, Any]] = [
        {"input_bits": reads.bits, "gives": outputs}
        for reads, outputs in zip(network.input_levels, [*gives, "scores"], strict=False)
    ]
    for number, weights in network.scaled_matrices.items():
        layers[number] |= {
            "inputs": weights.shape[1],
            "neurons": len(weights),
            "weight_bits": bit_width(weights),
            "zero_weights": int((weights == 0).sum()),
        }
    for number, table in network.tables.items():
        inputs = network.widths[number]
        layers[number] |= {"inputs": inputs, "neurons": table.neurons, "fan_in": table.fan_in}
    for facts, layer, image in zip(layers, network.convolutions, network.images, strict=False):
        facts |= layer.geometry | {"images": [image, *layer.images(image)]}
    return layers


def layer_lines(network: Network) -> list[str]:
    """A line for each of `describe_layers`, and after it one for each of its pools."""
    lines = []
    for number, facts in enumerate(describe_layers(network)):
        arithmetic = _arithmetic(facts)
        if "images" not in facts:
            lines.append(_line(network, facts["inputs"], facts["neurons"], arithmetic))
            continue
        layer, images = network.convolutions[number], facts["images"]
        steps = [f"{_convolution(layer, images[0])}; {arithmetic}", *map(str, layer.pools)]
        lines += [_line(network, *step) for step in zip(images, images[1:], steps, strict=False)]
    return lines


def _arithmetic(facts: dict[str, Any]) -> str:
    if "fan_in" in facts:
        return f"tables of {facts['fan_in']} inputs, giving signs"
    zeros: float = facts["zero_weights"] / (facts["inputs"] * facts["neurons"])
    return ARITHMETIC.format(**facts) + f"; {zeros:.0%} of the weights are 0" * (zeros >= SPARSE)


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
