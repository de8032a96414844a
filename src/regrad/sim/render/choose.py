"""Which renderer to use."""

import sapien

from regrad.core.choices import RendererName
from regrad.core.errors import InputError
from regrad.sim.render.raycast import RaycastRenderer
from regrad.sim.render.stage import Renderer
from regrad.sim.render.vulkan import VulkanRenderer


def make_renderer(name: RendererName = RendererName.AUTO) -> Renderer:
    """`auto` takes SAPIEN's renderer only on a GPU: a software Vulkan device is slower than ray casting."""
    if name == RendererName.RAYCAST:
        return RaycastRenderer()
    try:
        device = render_device()
    except RuntimeError as error:
        if name == RendererName.SAPIEN:
            raise InputError(f"SAPIEN's renderer found no Vulkan device ({error}); use the raycast renderer") from error
        return RaycastRenderer()
    is_software = any(word in device.lower() for word in ("llvmpipe", "swiftshader"))
    return RaycastRenderer() if is_software and name == RendererName.AUTO else VulkanRenderer()


def render_device() -> str:
    sapien.render.set_log_level("off")
    return str(sapien.render.RenderSystem().device.name)
