"""A pycortex subject whose hemispheres are two flat sheets, so that every voxel's place is known.

The 400 voxels are 2 mm wide and lie in one axial plane, stored from right to left. The region "front" is drawn around
the front half of the left sheet.
"""

import json

import nibabel
import numpy as np

from gemv_desktop.datasets.space import Grid

AFFINE = np.array([[-2.0, 0, 0, 19], [0, 2, 0, -19], [0, 0, 2, -2], [0, 0, 0, 1]])
GRID = Grid.from_mask(np.broadcast_to([0, 1, 0], (20, 20, 3)), AFFINE)
OVERLAY = """<svg xmlns="http://www.w3.org/2000/svg" xmlns:inkscape="http://www.inkscape.org/namespaces/inkscape"
width="100" height="100"><g inkscape:label="rois"><g inkscape:label="shapes">
<g inkscape:label="front" transform="translate(0,10)"><path d="m 0,-10 h 50 c 0,10 0,40 0,50 L 0,40 z"/></g>
<g inkscape:label="not drawn yet"/></g></g></svg>"""


def column_at(x, y):
    (column,) = np.flatnonzero((GRID.millimetres[:, :2] == (x, y)).all(axis=1))
    return int(column)


def write_tiny_cortex(folder):
    (folder / "surfaces").mkdir(parents=True)
    x, y = np.meshgrid(np.linspace(0, 20, 21), np.linspace(-20, 20, 41), indexing="ij")
    corner = (np.arange(20)[:, None] * 41 + np.arange(40)).ravel()[:, None]
    triangles = np.vstack([corner + np.array(steps) for steps in ([0, 41, 1], [41, 42, 1])])
    for side, shift in (("lh", -20), ("rh", 0)):
        for kind, z in (("flat", 0), ("wm", -0.8), ("pia", 0.8)):
            points = np.column_stack([x.ravel() + shift, y.ravel(), np.full(x.size, z)])
            np.savez(folder / "surfaces" / f"{kind}_{side}.npz", pts=points, polys=triangles)
    (transform := folder / "transforms" / "only").mkdir(parents=True)
    nibabel.save(nibabel.Nifti1Image(GRID.to_volume(np.ones(400, "u1")), AFFINE), transform / "mask_thick.nii.gz")
    (transform / "matrices.xfm").write_text(json.dumps({"coord": np.linalg.inv(AFFINE).tolist()}))
    (folder / "overlays.svg").write_text(OVERLAY)
    return folder
