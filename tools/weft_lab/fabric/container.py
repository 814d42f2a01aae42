"""The container that holds the simulator, and the image and volume that it shares with the hosts."""

from __future__ import annotations

from collections.abc import Sequence

from .. import layers
from ..system import FILES, LabError, attempt, podman, podman_command
from .layout import ADDRESS

NAME = "weft-fabric"
MOUNT = f"--volume={NAME}:/lab-fabric"
BOOT = "/usr/local/lib/lab-fabric/boot"
SCRIPTS = FILES / "fabric"
PROGRAM = ("python3", "-B", "-m", "weft_lab.fabric.service")


def image(parent: str) -> str:
    # Two layers, so that a changed script does not fetch the packages again.
    packages = layers.derive(parent, "fabric-packages", [SCRIPTS / "packages"], online=True)
    inputs = [SCRIPTS / name for name in ("install", "boot", "tool", "link-tools", "presence")]
    return layers.derive(packages, "fabric", inputs, online=False)


def start(built: str, options: Sequence[str], nodes: int) -> None:
    """Start the simulator, and wait until every host's sysfs tree is there."""
    identity = (f"--name={NAME}", f"--ip={ADDRESS}", "--mac-address=02:00:0a:59:4d:02")
    code = (f"--volume={FILES.parent}:/opt/weft_lab:ro", "--workdir=/opt")
    plain = ("--detach", "--pull=never", "--no-hosts", "--dns=none", "--http-proxy=false")
    podman("run", *plain, *identity, *options, *code, MOUNT, built, *PROGRAM, "serve", str(nodes))
    ask(["settle"])


def ask(words: Sequence[str]) -> str:
    done = attempt(podman_command("exec", NAME, *PROGRAM, "ask", *words))
    if done.returncode != 0:
        raise LabError(done.stderr.decode(errors="replace").strip())
    return done.stdout.decode()


def remove_volume() -> None:
    podman("volume", "rm", "--force", NAME)
