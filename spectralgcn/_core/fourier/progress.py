"""A progress bar for an iteration whose residual falls geometrically."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from spectralgcn._base.errors import needs_extra

_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}{postfix}"


@contextmanager
def residual_bar(shown: bool, tol: float) -> Iterator[Callable[[float], None]]:
    """Yield the function that is told each residual. The bar counts the digits gained."""
    if not shown:
        yield lambda residual: None
        return
    with needs_extra("progress"):
        from tqdm.auto import tqdm

    with tqdm(total=100, desc="Fourier basis", bar_format=_FORMAT, miniters=0) as bar:

        def report(residual: float) -> None:
            percent = min(int(100 * math.log(max(residual, tol)) / math.log(tol)), 99)
            bar.set_postfix_str(f"residual {residual:.0e}", refresh=False)
            bar.update(max(percent - bar.n, 0))

        yield report
        bar.set_postfix_str("", refresh=False)
        bar.update(100 - bar.n)
