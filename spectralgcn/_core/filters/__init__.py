"""Filters: linear maps of signals, exact or polynomial."""
