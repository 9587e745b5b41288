"""`Term`: one plane of a layer's weights against one plane of its inputs."""

from typing import NamedTuple


class Term(NamedTuple):
    """It adds `2 * matches << shift` to a score. Plane 0 is the most significant on both sides.

    With `adds_sum`, the matches with a plane of all -1 count too.
    """

    shift: int
    weight_plane: int
    input_plane: int
    adds_sum: bool = False
