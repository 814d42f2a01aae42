"""The hosts' image: a minimal Debian with sshd, and Slurm's packages downloaded but not installed."""

from __future__ import annotations

import hashlib
import shlex
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from . import el9
from .system import FILES, as_root, attempt, podman, podman_command, run

SUITES = {"debian12": "bookworm", "debian13": "trixie"}
SYSTEMS = (*SUITES, "el9")
BOOT = "/usr/local/sbin/lab-boot"
INSTALLED = (
    "systemd,systemd-sysv,dbus,openssh-server,python3,python3-apt,sudo,iproute2,procps,netbase,"
    "ca-certificates"
)
DOWNLOADED = (
    *("munge", "slurmctld", "slurmd", "slurmdbd", "slurm-client", "mariadb-server", "logrotate"),
    *("libpmix-dev", "chrony", "ufw", "firewalld", "faketime", "openmpi-bin", "python3-mpi4py"),
)
DPKG_OPTIONS = (
    "force-unsafe-io",
    "path-exclude=/usr/share/doc/*",
    "path-exclude=/usr/share/locale/*",
    "path-exclude=/usr/share/man/*",
    "path-include=/usr/share/man/man[0-9]",
)
INHERITED_APT_OPTIONS = ("Acquire::Check-Valid-Until", "Acquire::Check-Date", "Acquire::http::Proxy")


def sources(suite: str, index_targets: str) -> list[str]:
    """The suite on this machine's own Debian mirrors. With none, mmdebstrap uses its default."""
    rows = (line.partition("|") for line in index_targets.splitlines())
    mirrors = {label: uri for label, _, uri in rows if uri.startswith(("http://", "https://"))}
    if "Debian" not in mirrors:
        return []
    suites = {"Debian": suite, "Debian-Security": f"{suite}-security"}
    return [f"deb {mirrors[label]} {name} main" for label, name in suites.items() if label in mirrors]


def name(system: str, recipe: Sequence[str]) -> str:
    """Name an image after all that goes into it, wherever the checkout is."""
    digest = hashlib.sha256("\0".join(recipe).replace(shlex.quote(str(FILES)), "").encode())
    for script in ("boot", "customize"):
        digest.update((FILES / script).read_bytes())
    return f"localhost/weft-lab-{system}:{digest.hexdigest()[:12]}"


def _ask_apt(*argv: str) -> str:
    return run(argv) if shutil.which(argv[0]) else ""


def machine_sources(suite: str) -> list[str]:
    return sources(suite, _ask_apt("apt-get", "indextargets", "--format", "$(LABEL)|$(REPO_URI)"))


def _recipe(suite: str) -> list[str]:
    """mmdebstrap's arguments."""
    downloaded = [*DOWNLOADED, *(["sackd"] if suite == "trixie" else [])]
    inherited = _ask_apt("apt-config", "dump", *INHERITED_APT_OPTIONS).splitlines()
    files = shlex.quote(str(FILES))
    return [
        "--variant=apt",
        "--format=tar",
        f"--include={INSTALLED}",
        "--skip=cleanup/apt/lists,cleanup/apt/cache",
        *(f"--aptopt={option}" for option in ['Acquire::Languages "none";', *inherited]),
        *(f"--dpkgopt={option}" for option in DPKG_OPTIONS),
        f'--customize-hook=install {files}/boot "$1{BOOT}" && install {files}/customize "$1/tmp"',
        f'--customize-hook=env -u APT_CONFIG chroot "$1" /tmp/customize {suite} {" ".join(downloaded)}',
        suite,
    ]


def ensure(system: str) -> str:
    """Build the system's image unless it is there already, and return its name."""
    if system == "el9":
        return el9.ensure(ensure("debian12"))
    recipe, mirrors = _recipe(SUITES[system]), machine_sources(SUITES[system])
    image = name(system, [*recipe, *mirrors])
    if attempt(podman_command("image", "exists", image)).returncode == 0:
        return image
    print(f"Building the {system} image, which takes a few minutes, once.", file=sys.stderr)
    # /tmp is often in memory, and the image is several hundred megabytes.
    with tempfile.TemporaryDirectory(prefix="weft-lab-", dir="/var/tmp") as scratch:
        archive = str(Path(scratch) / "root.tar")
        command = as_root("env", "TMPDIR=/var/tmp", "mmdebstrap", *recipe, archive, *mirrors)
        run(command)
        podman("import", archive, image)
    return image
