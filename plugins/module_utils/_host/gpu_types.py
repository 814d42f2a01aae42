"""Short names for GPU models, fit for Slurm's Gres=gpu:TYPE:COUNT."""

from __future__ import annotations

import re
from itertools import takewhile

# For when the driver is absent or gives no model, as NVIDIA's may before a GPU's first use.
_DEVICE_IDS = {
    "nvidia": {
        "v100": (0x1DB1, 0x1DB4, 0x1DB5, 0x1DB6),
        "t4": (0x1EB8,),
        "a10": (0x2236,),
        "a30": (0x20B7,),
        "a40": (0x2235,),
        "a100": (0x20B0, 0x20B2, 0x20B5, 0x20F1),
        "l4": (0x27B8,),
        "l40": (0x26B5,),
        "l40s": (0x26B9,),
        "h100": (0x2321, 0x2330, 0x2331),
        "h200": (0x2335, 0x233B),
    },
    "amd": {
        "mi100": (0x738C, 0x738E),
        "mi210": (0x740F,),
        "mi250": (0x740C,),
        "mi250x": (0x7408,),
        "mi300a": (0x74A0,),
        "mi300x": (0x74A1, 0x74A9, 0x74B5, 0x74BD),
        "mi308x": (0x74A2,),
        "mi325x": (0x74A5, 0x74B9),
    },
}
_BRANDS = frozenset({"nvidia", "tesla", "geforce", "quadro", "grid", "amd", "radeon", "instinct", "metax"})
_CHIP = re.compile(r"[a-z]{1,3}[0-9]+[a-z]*")
_DETAIL = re.compile(r"[0-9]+gb?|sxm[0-9]*|pcie|generation|with|laptop|gpu|unknown|graphics|n")


def short_name(vendor: str, model: str, device_id: int | None) -> str | None:
    """Words keep their order, joined by "_", because Slurm's AutoDetect wants a part of the full name."""
    words = [word for word in re.findall("[a-z0-9]+", model.lower()) if word not in _BRANDS]
    if words and _CHIP.fullmatch(words[0]):
        return str(words[0])
    name = "_".join(takewhile(lambda word: not _DETAIL.fullmatch(word), words))
    # Slurm would read a leading number as the count.
    if name[:1].isalpha():
        return name
    return next((name for name, ids in _DEVICE_IDS.get(vendor, {}).items() if device_id in ids), None)
