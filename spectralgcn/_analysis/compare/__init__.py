"""Exact against approximate filters, measured on one signal."""
