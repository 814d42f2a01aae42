"""Creating, powering and removing the lab's hosts."""

from __future__ import annotations

import io
import json
import re
import subprocess
import tarfile
import threading
import time
import uuid
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import guests, hosts, image, mirrors, ssh
from .fabric import container as fabric
from .hosts import Host
from .system import CHECKOUT, FILES, LabError, attempt, podman, podman_command, run

INVENTORY = CHECKOUT / "inventory" / "lab" / "hosts.yml"
NETWORK = "weft-lab"
BOOT_SECONDS = 120
LABEL = "weft.lab=host"
# Stands in for a shared file system.
SHARED = "weft-lab-shared"
# Never SYS_TIME: the hosts share the machine's clock.
CAPABILITIES = "SYS_ADMIN,MKNOD,SYS_NICE,SYS_PTRACE,IPC_LOCK,NET_ADMIN,NET_RAW,AUDIT_WRITE"
COMMON = ("--no-hosts", "--dns=none", "--http-proxy=false", "--pull=never", f"--volume={SHARED}:/shared")
OPTIONS = (
    *("--systemd=false", "--cgroupns=private", "--stop-signal=SIGRTMIN+3", f"--cap-add={CAPABILITIES}"),
    # Podman's AppArmor profile forbids the mounts that systemd makes.
    "--security-opt=apparmor=unconfined",
    "--shm-size=512m",
    *("--tmpfs=/run:exec,mode=755", "--tmpfs=/run/lock", "--tmpfs=/tmp:exec,mode=1777"),
)
# `podman create` locks all of a container's volumes, in no fixed order. Two that share two can deadlock.
_CREATING = threading.Lock()


def up(
    nodes: int, system: str, spare: int = 0, *, with_fabric: bool = False, with_guests: bool = False
) -> None:
    built = image.ensure(system)
    if with_fabric:
        built = fabric.image(built)
    emulator = guests.image(built) if with_guests else ""
    down()
    podman("network", "create", "--disable-dns", f"--subnet={hosts.SUBNET}", f"--opt=mtu={_mtu()}", NETWORK)
    podman("volume", "create", SHARED)
    shared = _files(built)
    cluster = hosts.cluster(nodes + spare)
    program = [*OPTIONS, built, image.BOOT]
    if with_fabric:
        fabric.start(built, [f"--network={NETWORK}", f"--label={LABEL}"], nodes + spare)
        program = [*OPTIONS, fabric.MOUNT, built, fabric.BOOT, image.BOOT]
    programs = dict.fromkeys(cluster, program)
    if with_guests:
        programs.update({host: guests.program(emulator, host) for host in cluster[1 : nodes + 1]})
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda host: _boot(host, programs[host], shared), cluster))
        list(pool.map(_wait_for, cluster))
    _settle()
    INVENTORY.parent.mkdir(parents=True, exist_ok=True)
    INVENTORY.write_text(hosts.inventory(nodes, ssh.KEY, ssh.SOCKETS, ssh.OPTIONS, spare), encoding="utf-8")
    print(f"The lab is up on {system}: {' '.join(host.name for host in cluster)}")


def down() -> None:
    for host in hosts.cluster(hosts.MAX_NODES):
        ssh.hang_up(host)
    if present := _states():
        podman("rm", "--force", "--time=0", *present)
    if attempt(podman_command("network", "exists", NETWORK)).returncode == 0:
        podman("network", "rm", NETWORK)
    fabric.remove_volume()
    guests.remove_volume()
    podman("volume", "rm", "--force", SHARED)
    for written in (INVENTORY, INVENTORY.with_name("demo.yml")):
        written.unlink(missing_ok=True)


def stop(name: str) -> None:
    host, _ = _find(name)
    ssh.hang_up(host)
    podman("stop", f"--time={guests.STOP_SECONDS if _is_guest(host) else 10}", host.container)
    _settle()


def start(name: str) -> None:
    host, running = _find(name)
    if not running:
        ssh.hang_up(host)
        podman("start", host.container)
    _wait_for(host)
    _settle()


def renew(names: Sequence[str]) -> None:
    """Put bare machines in the place of these, under the same names and addresses."""
    if fabric.NAME in _states():
        raise LabError("a host on the simulated fabric cannot be renewed. Run `tools/lab up --fabric`.")
    chosen = [_find(name)[0] for name in dict.fromkeys(names)]
    for host in chosen:
        built = podman("inspect", "--format={{.ImageName}}", host.container).strip()
        program = guests.program(built, host) if _is_guest(host) else [*OPTIONS, built, image.BOOT]
        ssh.hang_up(host)
        podman("rm", "--force", "--time=0", host.container)
        _boot(host, program, _files(built))
    for host in chosen:
        _wait_for(host)


def isolate(names: Sequence[str]) -> None:
    """Cut hosts off from all but the lab's subnet, until the next `up`."""
    for host in [_running(name) for name in names]:
        run(_on(host, ["sh"]), (FILES / "isolate").read_bytes())


def change_fabric(words: Sequence[str]) -> None:
    if _states().get(fabric.NAME) != "running":
        raise LabError("there is no simulated fabric. Run `tools/lab up --fabric`.")
    print(fabric.ask(words), end="")


def execute(name: str, command: Sequence[str]) -> int:
    """Run a command as root on this process's own streams, and return its exit code."""
    return subprocess.call(_on(_running(name), argv_for(command)))


def argv_for(command: Sequence[str]) -> list[str]:
    """A single argument with white space in it is a shell line; anything else is an argv."""
    is_line = len(command) == 1 and re.search(r"\s", command[0])
    return ["sh", "-c", *command] if is_line else [*command]


def _on(host: Host, argv: Sequence[str]) -> list[str]:
    if _is_guest(host):
        return ssh.command(host, argv)
    return podman_command("exec", "--interactive", host.container, *argv)


def _is_guest(host: Host) -> bool:
    names = podman("ps", "--all", f"--filter=label={guests.LABEL}", "--format={{.Names}}")
    return host.container in names.split()


def _settle() -> None:
    """Wait until the fabric, if there is one, shows which hosts have power."""
    if fabric.NAME in _states():
        print(fabric.ask(["settle"]), end="")


def _states() -> dict[str, str]:
    # JSON, because in a template Podman 4.3 gives prose for the state.
    listing = json.loads(podman("ps", "--all", f"--filter=label={LABEL}", "--format=json"))
    return {container["Names"][0]: container["State"] for container in listing}


def _find(name: str) -> tuple[Host, bool]:
    """The host of that name, and whether it is running."""
    states = _states()
    present = {host.name: host for host in hosts.cluster(hosts.MAX_NODES) if host.container in states}
    if not present:
        raise LabError("there is no lab. Run `tools/lab up`.")
    if name not in present:
        raise LabError(f"the lab has no host {name!r}. Its hosts are: {' '.join(present)}")
    return present[name], states[present[name].container] == "running"


def _running(name: str) -> Host:
    host, running = _find(name)
    if not running:
        raise LabError(f"{name} is powered off. Run `tools/lab start {name}`.")
    return host


def _files(built: str) -> dict[str, str]:
    names = hosts.etc_hosts(mirrors.addresses(built))
    return {"etc/hosts": names, "root/.ssh/authorized_keys": ssh.public_key()}


def _boot(host: Host, program: Sequence[str], shared: Mapping[str, str]) -> None:
    identity = (f"--name={host.container}", f"--hostname={host.name}", f"--label={LABEL}")
    network = (f"--network={NETWORK}", f"--ip={host.address}", f"--mac-address={host.mac}")
    with _CREATING:
        podman("create", *identity, *network, *COMMON, *program)
    files = {**shared, "etc/hostname": f"{host.name}\n", "etc/machine-id": f"{uuid.uuid4().hex}\n"}
    podman("cp", "-", f"{host.container}:/", stdin=_tar(files))
    podman("start", host.container)


def _wait_for(host: Host) -> None:
    seconds, log_command = BOOT_SECONDS, f"tools/lab exec {host.name} journalctl -b"
    if _is_guest(host):
        seconds, log_command = guests.BOOT_SECONDS, f"sudo podman logs {host.container}"
    deadline = time.monotonic() + seconds
    while not ssh.answers(host):
        if _states().get(host.container) != "running":
            log = attempt(podman_command("logs", "--tail=10", host.container))
            said = (log.stdout + log.stderr).decode(errors="replace")
            raise LabError(f"{host.name} stopped while it was booting:\n{said}")
        if time.monotonic() > deadline:
            raise LabError(f"{host.name} did not answer SSH in {seconds} s. See `{log_command}`.")
        time.sleep(0.3)


def _tar(files: Mapping[str, str]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path, text in files.items():
            entry, content = tarfile.TarInfo(path), text.encode()
            entry.size, entry.mtime = len(content), int(time.time())
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def _mtu() -> int:
    """That of the default route: behind a tunnel, larger packets vanish and downloads hang."""
    routes = (line.split() for line in Path("/proc/net/route").read_text().splitlines())
    devices = (route[0] for route in routes if route[1] == "00000000")
    return min([1500, *(int(Path("/sys/class/net", device, "mtu").read_text()) for device in devices)])
