"""Removing noise from a signal, and filling its gaps.

`interpolate` and `denoise` each apply one method to a signal of any kind, on its backend.
`recover` blends several models for real readings, and builds on their solvers.
"""
