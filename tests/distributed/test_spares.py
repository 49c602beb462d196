import pickle

import numpy as np
import pytest

Spares = pytest.importorskip("spectralgcn.distributed._step").Spares
FLOAT = np.dtype(np.float64)


def test_memory_is_lent_again_only_when_no_view_of_it_is_left():
    spares = Spares()
    view = spares.empty((4, 3), FLOAT)[1:].T
    address = view.ctypes.data - 24
    other = spares.empty((4, 3), FLOAT)
    assert not np.shares_memory(view, other)
    del view
    assert len(pickle.dumps(spares)) == len(pickle.dumps(Spares()))
    assert spares.empty((4, 3), FLOAT).ctypes.data == address
