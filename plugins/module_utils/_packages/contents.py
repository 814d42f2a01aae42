"""Looking into finished packages, since configure only warns of a library that it cannot find."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

from . import features


def missing(root: Path, package_format: str, asked: Iterable[str]) -> Iterator[str]:
    """Name each feature that the packages, unpacked under `root`, were built without."""
    for name, feature in features.required(asked).items():
        library = features.LINKED.get(name, "")
        found = (path for path in root.rglob(feature.proof) if path.is_file() and not path.is_symlink())
        if not any(library.encode() in path.read_bytes() for path in found):
            wanted = f"{feature.proof} that uses {library}" if library else feature.proof
            needs = " and ".join(features.libraries(package_format, feature)) or "NVIDIA's cuda-nvml-devel"
            yield (
                f"Slurm was built without {name}: the packages hold no {wanted}. "
                f"Install {needs} on the builder, or name the library's folder in configure_options."
            )
