"""`Term`: one plane of a layer's weights against one plane of its inputs."""

from typing import NamedTuple


class Term(NamedTuple):
    """It adds `2 * matches << shift` to a score. Plane 0 is the most significant on both sides."""

    shift: int
    weight_plane: int
    input_plane: int
