"""Finding, reading and writing trained weights. They are safetensors files, so loading one runs no code."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TypeVar

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import nn

from regrad.core.arrays import Array
from regrad.core.errors import InputError
from regrad.core.files import write_atomically

FORMAT = "1"
RELEASED = Path(__file__).parents[2] / "models"

Net = TypeVar("Net", bound=nn.Module)


@cache
def device() -> torch.device:
    torch.backends.cudnn.allow_tf32 = False  # its rounding gives other masks and grasps than a CPU finds
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def tensors(arrays: Iterable[Array]) -> list[torch.Tensor]:
    return [torch.from_numpy(array).to(device()) for array in arrays]


def save_weights(net: nn.Module, path: Path) -> None:
    state = {key: (value.half() if value.ndim > 1 else value).contiguous() for key, value in net.state_dict().items()}
    write_atomically(path, save(state, {"regrad_format": FORMAT}))


def ready(net: Net, name: str, folder: Path | None = None) -> Net:
    """Loaded for inference alone: batch norms are folded into their convolutions."""
    for layers in list(load_weights(net, name, folder).modules()):
        if isinstance(layers, nn.Sequential) and [*map(type, layers)][:2] == [nn.Conv2d, nn.BatchNorm2d]:
            layers[0], layers[1] = nn.utils.fuse_conv_bn_eval(*[*layers][:2]), nn.Identity()
    return net.to(memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]


def load_weights(net: Net, name: str, folder: Path | None = None) -> Net:
    """From `folder` if it has this model, and otherwise the released ones."""
    path = (folder or RELEASED) / f"{name}.safetensors"
    if folder is not None and not path.exists():
        if not any((folder / released.name).exists() for released in RELEASED.glob("*.safetensors")):
            raise InputError(f"{folder} holds no weights made by `regrad train`")
        path = RELEASED / path.name
    try:
        with safe_open(path, "pt") as file:
            if (file.metadata() or {}).get("regrad_format") != FORMAT:
                raise InputError(f"{path} is not a regrad weights file of format {FORMAT}")
            net.load_state_dict({key: file.get_tensor(key) for key in file.keys()})  # noqa: SIM118
    except (OSError, SafetensorError, RuntimeError) as error:
        raise InputError(f"cannot load {path} as the {name} model: {str(error)[:200]}") from error
    if not all(values.isfinite().all() for values in net.state_dict().values()):
        raise InputError(f"{path} holds weights that are not finite; its training diverged")
    return net.to(device()).eval()
