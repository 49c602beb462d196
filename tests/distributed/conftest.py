import pytest


@pytest.fixture(autouse=True)
def synchronous():
    with pytest.importorskip("dask").config.set(scheduler="synchronous"):
        yield


@pytest.fixture(params=["scipy", "compiled"])
def step(request, monkeypatch):
    """Each of the two forms of the step on a part. The reference in memory stays with SciPy."""
    is_compiled = request.param == "compiled"
    monkeypatch.setattr("spectralgcn.distributed._step.is_for_numba", lambda _: is_compiled)
    return request.param
