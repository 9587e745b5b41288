"""The integers that some bits can hold."""


class IntegerRange:
    """For a class whose integers have `bits` bits, in two's complement if they are `signed`."""

    bits: int
    signed: bool

    @property
    def lowest(self) -> int:
        return -(1 << (self.bits - 1)) if self.signed else 0

    @property
    def highest(self) -> int:
        return self.lowest + (1 << self.bits) - 1
