"""The cotangent Laplacian of a triangle mesh."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array, csr_array

from spectralgcn._backends import get_backend
from spectralgcn._base.arrays import EPS, Floats, Rows
from spectralgcn._core.graph.adjacency import canonical, check_size
from spectralgcn._core.graph.points import checked_points
from spectralgcn._core.laplacian.laplacian import Laplacian
from spectralgcn._core.laplacian.spectrum import Spectrum
from spectralgcn._core.laplacian.standard import magnitude_graph, scaled_operator
from spectralgcn._numerics.edge_form import EdgeForm
from spectralgcn._signals.containers import plain_array, unpack

_RIGHT_ANGLES = 1e-13
"""A sum of cotangents below this is the rounding of 0, as on the diagonal of a rectangle."""


def mesh_laplacian(vertices: ArrayLike, faces: ArrayLike, *, backend: str = "numpy") -> Laplacian:
    """The cotangent Laplace-Beltrami operator M⁻¹S of a triangle mesh.

    The stiffness matrix S is D − W, with the weights W_ij = (cot α + cot β)/2 of Pinkall and
    Polthier (1993). Here α and β are the angles opposite the edge, and an edge on the boundary has
    only one of them. The mass matrix M is diagonal, and holds a third of the area of the faces
    around each vertex. The eigenvalues approach those of the surface as the mesh gets finer, and
    have the unit 1/length². A vertex that is in no face has mass 1 and a zero row.

    Parameters
    ----------
    vertices
        The positions, of shape (n, 3) or (n, 2). They become the graph's `coords`, and the index
        of a DataFrame becomes its `nodes`.
    faces
        Of shape (m, 3): each triangle as three row numbers of `vertices`, counted from 0.
    backend
        As in `laplacian`.

    Returns
    -------
    Laplacian
        Of the kind ``"mesh"``. Its `mass` is the diagonal of M.

    Examples
    --------
    >>> square = [[0, 0], [1, 0], [1, 1], [0, 1]]
    >>> L = sg.mesh_laplacian(square, [[0, 1, 2], [0, 2, 3]])
    >>> L.mass.round(3)
    array([0.333, 0.167, 0.333, 0.167])
    >>> L @ [1.0, 0.0, 0.0, 0.0]
    array([ 3., -3.,  0., -3.])
    """
    device = get_backend(backend)
    points, nodes = checked_points(vertices, "vertices")
    if points.shape[1] not in (2, 3):
        raise ValueError(
            f"vertices must have shape (n, 3) or (n, 2), got {points.shape}. Transpose it if the "
            "vertices are its columns, and drop any column that is no coordinate."
        )
    n = len(points)
    corners = checked_faces(faces, n)
    links, areas = _cotangent_weights(points, corners)
    mass = np.bincount(corners.ravel(), np.repeat(areas / 3, 3), n).astype(np.float64)
    mass[mass == 0] = 1
    ones = np.ones(n)
    spectrum = Spectrum(
        scaled_operator(links @ ones / mass, links, mass, ones, device),
        mass=mass,
        lower=0.0,  # xᵀSx is the integral of the squared gradient, whatever the weights' signs.
        null_vector=ones,
        edge_form=EdgeForm(links, ones) if links.data.min() > 0 else None,
    )
    return Laplacian(magnitude_graph(links, nodes, points), "mesh", spectrum)


def _cotangent_weights(points: Floats, corners: Rows) -> tuple[csr_array, Floats]:
    """The symmetric weights, and the area of each face."""
    starts, ends = corners[:, [1, 2, 0]], corners[:, [2, 0, 1]]  # Side k is opposite corner k.
    spatial = np.pad(points, [(0, 0), (0, 3 - points.shape[1])])
    sides = spatial[ends] - spatial[starts]
    sizes = abs(sides).max(axis=(1, 2))
    sides /= np.where(sizes > 0, sizes, 1)[:, None, None]  # So that no unit of length overflows.
    doubled_areas = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1)
    areas = doubled_areas / 2 * sizes**2
    # Far from the origin, the rounding of the coordinates gives three points on a line an area.
    offsets = abs(spatial).max(axis=1)[corners].max(axis=1)
    is_flat = (doubled_areas * sizes <= 4 * EPS * np.maximum(sizes, offsets)) | (areas == 0)
    if is_flat.any():
        face = int(is_flat.argmax())
        raise ValueError(
            f"faces[{face}] = {corners[face].tolist()} has no area, so its angles are undefined "
            f"(faces like it: {is_flat.sum():,}). Merge the vertices that coincide, and drop the "
            "faces that then still have no area."
        )
    # The cotangent of the angle between sides u and v is u·v/|u × v|. einsum is avoided because
    # its rounding varies by machine, and a stored basis identifies its matrix bit for bit.
    dots = -(sides[:, [1, 2, 0]] * sides[:, [2, 0, 1]]).sum(axis=2)
    halves = (dots / doubled_areas[:, None] / 2).ravel()
    one_way = coo_array((halves, (starts.ravel(), ends.ravel())), (len(points),) * 2).tocsr()
    weights = one_way + one_way.T
    weights.data[abs(weights.data) < _RIGHT_ANGLES] = 0
    return canonical(weights), areas


def checked_faces(faces: Any, n: int) -> Rows:
    corners = plain_array(unpack(faces, "faces").values, "faces")
    if corners.ndim != 2 or corners.shape[1] != 3 or len(corners) == 0:
        raise ValueError(
            f"faces must have shape (m, 3), with a row for each triangle, got {corners.shape}. "
            "Split polygons into triangles first, or transpose it if the faces are its columns."
        )
    if corners.dtype.kind not in "iuf" or (corners % 1 != 0).any():
        raise TypeError(
            f"faces must hold row numbers of vertices, got {corners.dtype} such as "
            f"{corners[0].tolist()}. Check that the vertices come first and the faces second."
        )
    least, most = int(corners.min()), int(corners.max())
    if least < 0 or most >= n:
        remedy = "Check that the faces belong to these vertices."
        if (least, most) == (1, n):
            remedy = "They seem to count from 1, as OBJ files and MATLAB do: pass faces - 1."
        raise ValueError(
            f"faces holds {least if least < 0 else most:,}, but the vertices are 0 to {n - 1:,}. "
            + remedy
        )
    check_size(n, corners.size)
    return corners.astype(np.intp)
