"""NVIDIA, AMD and MetaX GPUs, with their device files and sockets."""

from __future__ import annotations

import re
from dataclasses import asdict, dataclass
from typing import Any

from .cpu import Topology
from .gpu_types import short_name
from .sysfs import Tree, parse_cpu_list, parse_cpu_mask

_PCI = "sys/bus/pci/devices"
_DRM = "sys/class/drm"
_NVIDIA = "proc/driver/nvidia/gpus"

_VENDORS = {0x10DE: "nvidia", 0x1002: "amd", 0x9999: "metax"}
# Display controllers, and the processing accelerators that recent AMD Instinct cards are.
_CLASSES = (0x03, 0x12)
# ES1000 and Rage XL are the console chips of older servers.
_CONSOLES = {("amd", 0x515E), ("amd", 0x4752)}
_PASSED_THROUGH = ("vfio", "pci-stub", "pciback")
_DISPLAY_ONLY = ("nouveau", "nova", "radeon")


@dataclass(frozen=True)
class Gpu:
    vendor: str
    type: str | None
    file: str | None
    socket: int | None
    pci: str
    driver: str | None


def read(tree: Tree, cpus: Topology) -> tuple[list[dict[str, Any]], list[str]]:
    """The GPUs in the order of their PCI addresses, and warnings."""
    folders = {name: f"{_PCI}/{name}" for name in tree.names(_NVIDIA) + tree.names(_PCI)}
    render_nodes: dict[str, str] = {}
    for name in filter(_is_render_node, tree.names(_DRM)):
        folder = f"{_DRM}/{name}/device"
        address = tree.fields(f"{folder}/uevent", "=").get("PCI_SLOT_NAME") or tree.link_name(folder)
        if address:
            folders.setdefault(address, folder)
            render_nodes.setdefault(address, name)
    gpus = [
        gpu
        for address in sorted(folders)
        if (gpu := _gpu(tree, cpus, address, folders[address], render_nodes.get(address)))
    ]
    return [asdict(gpu) for gpu in gpus], [warning for gpu in gpus if (warning := _warning(tree, gpu))]


def _gpu(tree: Tree, cpus: Topology, address: str, folder: str, render_node: str | None) -> Gpu | None:
    nvidia = tree.fields(f"{_NVIDIA}/{address}/information")
    vendor = "nvidia" if nvidia else _VENDORS.get(tree.number(f"{folder}/vendor", 16) or 0)
    if not vendor:
        return None
    render_node = next(filter(_is_render_node, tree.names(f"{folder}/drm")), render_node)
    pci_class, device_id = tree.number(f"{folder}/class", 16), tree.number(f"{folder}/device", 16)
    if not (nvidia or render_node or (pci_class or 0) >> 16 in _CLASSES) or (vendor, device_id) in _CONSOLES:
        return None
    driver = tree.link_name(f"{folder}/driver") or tree.fields(f"{folder}/uevent", "=").get("DRIVER", "")
    if driver.startswith(_PASSED_THROUGH + _DISPLAY_ONLY):
        file = None
    elif vendor == "nvidia":
        file = _nvidia_file(nvidia)
    else:
        file = f"/dev/dri/{render_node}" if render_node else None
    if not file and tree.link_name(f"{folder}/physfn"):
        # A virtual function waiting for a guest is a slice of a GPU that is already listed.
        return None
    return Gpu(
        vendor=vendor,
        type=short_name(vendor, nvidia.get("Model") or tree.text(f"{folder}/product_name"), device_id),
        file=file,
        socket=_socket(tree, cpus, folder),
        pci=address,
        driver=driver or ("nvidia" if nvidia else None),
    )


def _is_render_node(name: str) -> bool:
    return bool(re.fullmatch("renderD[0-9]+", name))


def _nvidia_file(information: dict[str, str]) -> str | None:
    minor = information.get("Device Minor", "")
    excluded = "Yes" in (information.get("GPU Excluded"), information.get("Blacklisted"))
    return f"/dev/nvidia{minor}" if minor.isdecimal() and not excluded else None


def _socket(tree: Tree, cpus: Topology, folder: str) -> int | None:
    node = f"sys/devices/system/node/node{tree.number(f'{folder}/numa_node')}"
    nearby = (
        parse_cpu_list(tree.text(f"{folder}/local_cpulist")),
        parse_cpu_list(tree.text(f"{node}/cpulist")) or parse_cpu_mask(tree.text(f"{node}/cpumap")),
    )
    return next((socket for socket in map(cpus.socket_of, nearby) if socket is not None), None)


def _warning(tree: Tree, gpu: Gpu) -> str | None:
    name = f"GPU {gpu.pci} ({' '.join(filter(None, (gpu.vendor, gpu.type)))})"
    if gpu.file:
        # Only a real /dev, which always has null, can show that a device file is missing.
        if tree.exists("dev/null") and not tree.exists(gpu.file[1:]):
            remedy = "Start nvidia-persistenced" if gpu.vendor == "nvidia" else "Reload its driver"
            return f"{name}: {gpu.file} is missing, and slurmd will not start without it. {remedy}."
        return None
    if not gpu.driver:
        return f"{name} has no driver, so jobs cannot use it. Install the vendor's driver."
    if gpu.driver.startswith(_PASSED_THROUGH):
        return (
            f"{name} is given to {gpu.driver} for virtual machines, so jobs cannot use it. "
            "Bind it to the vendor's driver if they should."
        )
    if gpu.driver.startswith(_DISPLAY_ONLY):
        return f"{name} has the {gpu.driver} driver, which cannot run jobs. Install the vendor's driver."
    return f"{name}: its driver {gpu.driver} offers no device for it. Look for the cause in dmesg."
