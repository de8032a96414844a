"""Contact-GraspNet, to time beside regrad. It is no dependency, and is used only where it is installed."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from importlib.util import find_spec

from regrad.core.box import Box
from regrad.core.frame import Frame


def contact_graspnet() -> Callable[[Frame, Box], object] | None:
    """From a frame to its grasps, with the package's own weights and settings, but without gradients."""
    if not find_spec("cgn_pytorch"):
        return None
    import cgn_pytorch
    import torch

    with redirect_stdout(sys.stderr):
        model = cgn_pytorch.from_pretrained()[0]

    def grasps(frame: Frame, workspace: Box) -> object:
        is_kept = (frame.depth > 0) & workspace.contains(frame.points)
        with redirect_stdout(sys.stderr), torch.inference_mode():
            return cgn_pytorch.inference(model, frame.intrinsics.rays[is_kept] * frame.depth[is_kept, None])

    return grasps
