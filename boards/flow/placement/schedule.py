"""The annealer's tuned numbers, and what each trades. Costs are in tiles of wire.

None of them bears on a design's answers. After changing one, compare `make bench BENCH=boards`.
"""

# Effort: more of each finds a better layout, and takes longer in proportion.
# Rough layouts differ by a tenth in their wire, which on a full chip decides whether it routes.
ROUGH_LAYOUTS = 3
STEPS = 70
MOVES_PER_GROUP = 60  # in each step

# The first and last temperature. Hotter melts the rough layout, and colder stops moving at all.
HOT, COLD = 2.0, 0.4
# How many tiles a move may go. Far moves are mostly refused, and near ones gain little, so the
# reach changes until about `ACCEPTED_SHARE` of them are accepted.
FIRST_REACH, LEAST_REACH = 8.0, 2
ACCEPTED_SHARE = 0.2

# A connection's weight follows its path's share of the clock period, to a power that rises to this.
# A higher power attends to fewer paths. A rough layout does not yet show which those are.
SHARPNESS, ROUGH_SHARPNESS = 13, 5
# The share of its weight that a connection keeps at each step, so that a mended path stays mended.
WEIGHT_MEMORY = 0.9
# A few paths that cannot be mended must not take all the attention. So the period is taken to be
# `OUTLIER_FACTOR` times the length that the share `USUAL_PATHS` of them keep within.
USUAL_PATHS, OUTLIER_FACTOR = 0.995, 1.3
LEAST_URGENCY = 1e-9  # keeps the mean above zero in a design with no paths
# The clock period to aim for leaves this share of the connections late. More spreads the effort.
LATE_SHARE = 0.04
# A connection may take this much of its path's slack in one step, as others on the path may too.
SLACK_SHARE = 0.7
# The cost of being late by a tile's delay. More buys speed with wire.
STEEPNESS = 2

# Wire has its base price for this share of the steps, while the layout settles.
PRICING_START = 0.1
# A tile's price then moves by this times its excess of wires. More makes the crowds swing about.
PRICE_STEP = 0.15
# The excess counts within this range, so a price falls more slowly than it rose.
EXCESS_RANGE = (-0.3, 1)

# The cost of a clash, which is a cell in a tile whose rules it breaks. It starts low, so that
# cells can pass through each other's tiles, and rises by this factor over all the steps.
FIRST_PENALTY, PENALTY_RISE = 10, 10
# A lasting clash must go while there is still heat to mend the harm that this does. So after
# these steps, each further one that it lasts raises the penalty by this factor.
CLASH_GRACE_STEPS, OVERDUE_RISE = 5, 1.5
# Each step ends with extra moves for the cells of clashing tiles. They are few, so each can have
# many tries, far afield and at a higher penalty.
REPAIR_MOVES, REPAIR_REACH, REPAIR_PENALTY_FACTOR = 200, 8, 4
# Any clash left at the end is moved a tile further at a time, up to this reach, and with a penalty
# that rises by this factor a tile. So it takes the nearest way out, whatever that costs in the end.
LEGALISING_MOVES, LEGALISING_REACH, LEGALISING_RISE = 300, 60, 1.3
