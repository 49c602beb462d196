"""The command that tries the GPU backend on a card, and reports how it did."""

import time

import typer

from spectralgcn._backends import why_unusable
from spectralgcn._backends.report import show_config
from spectralgcn.cli import _gpu_agreement, _gpu_speed
from spectralgcn.cli._messages import say, working


def check_gpu() -> None:
    """Compare the GPU's results with the CPU's, time a filter, and print a report to share."""
    started = time.perf_counter()
    if reason := why_unusable():
        say(f"Error: {reason}")
        raise typer.Exit(1)
    typer.echo(show_config())
    # Each line is printed as soon as it is known, in case a fault ends the process.
    failures = _report_agreement() + _report_speed()
    verdict = f"FAILED: {', '.join(failures)}" if failures else "All results agree"
    typer.echo(f"\n{verdict}. This took {time.perf_counter() - started:.0f} s.")
    raise typer.Exit(1 if failures else 0)


def _report_agreement() -> list[str]:
    typer.echo(f"\n{'Difference from the CPU':32}{'largest':>9}{'allowed':>9}")
    failures = []
    for name, check in _gpu_agreement.CHECKS.items():
        try:
            with working(f"Checking {name}"):
                difference, allowed = _gpu_agreement.worst_case(check)
            passed, details = difference <= allowed, f"{difference:9.0e}{allowed:9.0e}"
        except Exception as error:  # Whatever goes wrong on a card belongs in the report.
            passed, details = False, _in_one_line(error)
        typer.echo(f"{name:32}{details}  {'ok' if passed else 'FAILED'}")
        if not passed:
            failures.append(name)
    return failures


def _report_speed() -> list[str]:
    task = f"degree {_gpu_speed.DEGREE}, {_gpu_speed.WIDTH} columns of float32"
    typer.echo(f"\nMilliseconds for a filter of {task}")
    headings = ["nodes", "GPU", "CuPy loop", "CPU", "× CuPy loop", "× CPU"]
    typer.echo("".join(f"{heading:>12}" for heading in headings))
    try:
        for n, gpu, loop, cpu in _gpu_speed.time_growing_graphs():
            figures = 1e3 * gpu, 1e3 * loop, 1e3 * cpu, loop / gpu, cpu / gpu
            typer.echo(f"{n:12,}" + "".join(f"{figure:12.2f}" for figure in figures))
    except Exception as error:
        typer.echo(f"{_in_one_line(error)}  FAILED")
        return ["the timed filter"]
    return []


def _in_one_line(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:400]}"
