"""The CuPy backend: dense algebra by CuPy, and sparse products by a fused CUDA step."""
