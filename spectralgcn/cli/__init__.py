"""The command line, a thin layer over the library. It needs the ``cli`` extra."""

import sys
from collections.abc import Sequence

from spectralgcn._base.errors import needs_extra

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command `spectralgcn` on `arguments`, by default the process's own, and exit."""
    try:
        with needs_extra("cli"):
            from spectralgcn.cli._app import app
    except ModuleNotFoundError as error:
        sys.exit(f"Error: {error}")
    app(arguments, prog_name="spectralgcn")
