"""A subclass and a hook as a user would write them, in a module so that they can be pickled."""

from spectralgcn.torch import ChebConv


class Scaled(ChebConv):
    def __init__(self, L, factor):
        super().__init__(L, 2, 2, degree=2)
        self._filter = factor  # A name that another layer of the library uses for itself.

    def forward(self, x):
        return self._filter * super().forward(x)


def add_one(layer, inputs, output):
    return output + 1
