"""The values that users hold: graph → Laplacian → basis → filter."""
