"""Trying the new Slurm on this host's config and on a copy of its database, with nothing installed."""

from __future__ import annotations

import contextlib
import os
import secrets
import time
from collections.abc import Iterator
from pathlib import Path

from .._backup import archive, database, space, state
from .._errors import Refused
from .._host import files
from .._host.commands import Runner
from .._packages.repository import must
from .._slurm.live import Slurm
from .._slurm.parse import inlined, lines, parse, parse_lines
from .._slurm.proof import Trial, find_program
from .._slurm.sandbox import NoNamespace, Sandbox, sandbox
from .._slurm.standin import text_of, without
from .._slurm.trial_job import Clock
from . import backups
from .daemons import HINTS
from .work import Work, upstream

# All by which the copy's slurmdbd could reach the real database, its archives or the real daemon.
_LIVE = ("storage", "archive", "purge", "dbd", "logfile", "pidfile", "debuglevel")
_COPY = "weft_rehearsal"


def _program(name: str) -> Path:
    found = find_program(name)
    if found is None:
        raise Refused(f"The rehearsal needs {name}. Install it here, or pass -e upgrade_rehearse=false.")
    return found


def controller(work: Work, scratch: Path, run: Runner) -> Iterator[str]:
    version = upstream(work.target)
    names = ("slurm.conf", "gres.conf", "cgroup.conf")
    texts = {name: text for name in names if (text := work.config_file(name)) is not None}
    main, gres = (list(inlined(texts.get(name, ""), work.config_file, name)) for name in names[:2])
    conf = parse_lines(main)
    with sandbox(conf.settings.get("slurmuser", "")) as box:
        proof = Trial(texts, main, conf, gres, Path(work.config_dir), _program("slurmctld"), box, run).prove()
    if proof.problems:
        remedy = "Change the inventory, and apply that with site.yml before the upgrade."
        raise Refused(f"Slurm {version} does not take the cluster's config. {remedy}", *proof.problems)
    yield from proof.warnings or [f"slurmctld {version} takes the config."]
    if work.outside_slurmdbd:
        result = Slurm(run, str(work.slurm_conf)).call("sacctmgr", "--noheader", "show", "cluster")
        if not result.ok:
            raise Refused(f"slurmdbd does not answer Slurm {version}. Upgrade it first.", result.said)
    saved = scratch / "state.tar"
    backups.save_state(work, saved)
    if state.next_job_id(archive.extract(saved, "state", scratch / "state")) is None:
        raise Refused("A backup of slurmctld's state, unpacked again, has no readable job_state.")
    yield "A backup of slurmctld's state unpacks."


def accounting(work: Work, scratch: Path, run: Runner) -> Iterator[str]:
    size = database.size(work.slurmdbd_conf, run)
    # The copy, the tables that the conversion rebuilds beside it, and the packed dump.
    space.require(scratch, size * 5 // 2, "the rehearsal on a copy of the database (see upgrade_folder)")
    began = time.monotonic()
    backups.save_database(work, scratch / "database.tar", run)
    dumped = time.monotonic() - began
    dump = backups.dump_in(scratch / "database.tar", scratch / "dump")
    (scratch / "database.tar").unlink()
    text = work.config_file("slurmdbd.conf") or ""
    user = parse(text).settings.get("slurmuser", "")
    try:
        with sandbox(user) as box, _mariadb(work, box, scratch / "mariadb", run) as socket:
            database.load(dump, _COPY, run, socket, size)
            converted = _convert(work, text, box, socket)
    except NoNamespace:
        raise Refused(
            "The rehearsal needs a network namespace, which takes CAP_SYS_ADMIN and CAP_NET_ADMIN. "
            "Pass -e upgrade_rehearse=false to go without."
        ) from None
    yield (
        f"A backup of the database ({size >> 20} MiB) took {dumped:.1f} s, and restores. "
        f"slurmdbd {upstream(work.target)} converted the copy in {converted:.1f} s."
    )


@contextlib.contextmanager
def _mariadb(work: Work, box: Sandbox, folder: Path, run: Runner) -> Iterator[str]:
    folder.mkdir(0o700)
    os.chown(folder, box.user.pw_uid, box.user.pw_gid)
    socket, log = box.writable("socket") / "socket", folder / "errors.log"
    common = ["--no-defaults", f"--datadir={folder}/data"]
    prepare = ["runuser", "-u", box.user.pw_name, "--", "env", f"TMPDIR={folder}"]
    must(run, "make a scratch database", *prepare, _program("mariadb-install-db"), *common, "--skip-test-db")
    server = find_program("mariadbd") or Path("/usr/libexec/mariadbd")
    options = [
        *(f"--socket={socket}", f"--log-error={log}", f"--tmpdir={folder}", f"--user={box.user.pw_name}"),
        *("--skip-networking", "--skip-grant-tables", "--max-allowed-packet=1G"),
        f"--innodb-buffer-pool-size={min(max(work.memory_mib // 10, 128), 8192)}M",
        *("--innodb-lock-wait-timeout=900", "--loose-innodb-snapshot-isolation=OFF"),
    ]
    with box.daemon([str(server), *common, *options], {}) as daemon:

        def ready() -> bool:
            return "ready for connections" in (files.text(log) or "")

        Clock().wait(lambda: ready() or daemon.process.poll() is not None, 300)
        if not ready():
            raise Refused("A scratch MariaDB did not start:", *(files.text(log) or "").splitlines()[-8:])
        yield str(socket)


def _convert(work: Work, text: str, box: Sandbox, socket: str) -> float:
    folder = box.writable("etc")
    for path in Path(work.config_dir).iterdir():
        if path.name != "slurmdbd.conf":
            (folder / path.name).symlink_to(path)
    live = [key for key in parse(text).settings if key.startswith(_LIVE)]
    # The real server has no such account, should the client library ever find its socket instead.
    own = (
        f"DbdHost=localhost\nPidFile={folder}/pid\nStorageType=accounting_storage/mysql\n"
        f"StorageHost=localhost\nStorageLoc={_COPY}\nStorageUser={_COPY}\nStoragePass={secrets.token_hex(8)}\n"
    )
    kept = text_of(without((line for line in lines(text) if not line.include), live))
    conf = files.Snapshot((kept + own).encode(), box.user.pw_uid, box.user.pw_gid, 0o600)
    files.write(folder / "slurmdbd.conf", conf)
    env = {"SLURM_CONF": f"{folder}/slurm.conf", "MYSQL_UNIX_PORT": socket}
    began = time.monotonic()
    with box.daemon([str(_program("slurmdbd")), "-D", "-v"], env) as daemon:
        ready, said = daemon.read_until("slurmdbd version", work.timeout)
    if not ready:
        what = "failed on" if ready is False else f"took over upgrade_timeout ({work.timeout} s) for"
        errors = [line[:300] for line in said.splitlines() if "error" in line or "fatal" in line]
        raise Refused(
            f"slurmdbd {upstream(work.target)} {what} a copy of the database. The cluster is untouched.",
            *(errors or said.splitlines())[-8:],
            *(hint for sign, hint in HINTS.items() if sign in said),
        )
    return time.monotonic() - began
