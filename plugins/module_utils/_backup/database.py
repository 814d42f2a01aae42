"""The accounting database, streamed to a gzipped SQL file and back."""

from __future__ import annotations

import contextlib
import gzip
import re
import shutil
import subprocess
import tempfile
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from .._errors import Refused
from .._host import files
from .._host.commands import Runner
from .._slurm.parse import parse
from . import archive, space

# A client that has moved no byte for this long is given up. One statement on a large table takes minutes.
STALLED_SECONDS = 3600
_PACKET = "--max-allowed-packet=1G"
_TLS = ("ssl_ca", "ssl_capath", "ssl_cert", "ssl_key", "ssl_cipher")


@dataclass(frozen=True)
class _Server:
    options: Sequence[str]
    run: Runner

    @property
    def client(self) -> list[str]:
        return [_program("mariadb", "mysql"), *self.options, "--batch", "--skip-column-names", _PACKET]

    def ask(self, statement: str, timeout: float = 600) -> list[str]:
        result = self.run(self.client, stdin=statement + ";\n", timeout=timeout)
        if not result.ok:
            raise Refused(f"MariaDB: {_last_words(result.err)}")
        return result.out.splitlines()

    def tables(self, name: str) -> list[str]:
        return self.ask(f"SELECT table_name {_tables_of(name)}")

    def size(self, name: str) -> int:
        return int(self.ask(f"SELECT COALESCE(SUM(data_length + index_length), 0) {_tables_of(name)}")[0])


def size(slurmdbd_conf: Path, run: Runner) -> int:
    """The bytes that the database takes on the server's disk."""
    with _as_slurmdbd(slurmdbd_conf, run) as (server, name):
        return server.size(name)


def dump(slurmdbd_conf: Path, target: Path, run: Runner) -> dict[str, Any]:
    """Write one moment of the database, in use or not. Returns its `name`, `bytes` and count of `tables`."""
    with _as_slurmdbd(slurmdbd_conf, run) as (server, name):
        found = {"name": name, "bytes": server.size(name), "tables": len(server.tables(name))}
        if not found["tables"]:
            raise Refused(f"The database {name} has no tables. Run site.yml, so that slurmdbd makes them.")
        # slurmdbd makes its stored procedures anew at each start, so they are left out.
        argv = [_program("mariadb-dump", "mysqldump"), *server.options, _PACKET]
        argv += ["--single-transaction", "--quick", "--hex-blob", "--no-tablespaces", "--", name]
        with (
            archive.writing(target) as raw,
            gzip.GzipFile("", "wb", 1, raw) as packed,
            _client(argv, "stdout") as (pipe, moved),
        ):
            while data := pipe.read(archive.CHUNK):
                space.require(target.parent, len(data), "the rest of the database's dump")
                packed.write(data)
                moved()
    return found


def load(source: Path, name: str, run: Runner, socket: str | None = None, size: int = 0) -> str | None:
    """Make the local database `name` equal to a dump, as MariaDB's root. slurmdbd must be stopped.

    The dump goes into a scratch database, and one RENAME then swaps all tables. So a load that fails
    changes nothing. `size` is what `dump` returned as `bytes`. Returns the database that now holds the
    old tables, if there were any.
    """
    server = _Server(["--no-defaults", f"--socket={socket}", "--user=root"] if socket else [], run)
    scratch = f"{_checked(name)[:40]}_loading"
    server.ask(f"DROP DATABASE IF EXISTS `{scratch}`")
    folder = Path(server.ask("SELECT @@datadir")[0])
    space.require(folder, size, "a second copy of the database")
    server.ask(f"CREATE DATABASE `{scratch}`; CREATE DATABASE IF NOT EXISTS `{name}`")
    try:
        _feed(source, [*server.client, f"--database={scratch}"], folder)
        old, new = server.tables(name), server.tables(scratch)
        if not new:
            raise Refused(f"{source} holds no table.")
        aside = f"{name[:40]}_before_{time.strftime('%Y%m%d_%H%M%S', time.gmtime())}"
        moves = [(name, aside, table) for table in old] + [(scratch, name, table) for table in new]
        renames = ", ".join(f"`{a}`.{_quoted(table)} TO `{b}`.{_quoted(table)}" for a, b, table in moves)
        if old:
            server.ask(f"CREATE DATABASE `{aside}`")
        server.ask(f"SET SESSION lock_wait_timeout = 300; RENAME TABLE {renames}", STALLED_SECONDS)
    except Refused as error:
        raise Refused(*error.problems, f"The database {name} is as it was.") from None
    finally:
        with contextlib.suppress(Refused):
            server.ask(f"DROP DATABASE IF EXISTS `{scratch}`")
    return aside if old else None


def _feed(source: Path, argv: Sequence[str], folder: Path) -> None:
    try:
        with gzip.open(source) as packed, _client(argv, "stdin") as (pipe, moved):
            while data := packed.read(archive.CHUNK):
                space.require(folder, len(data), "the rest of the database")
                pipe.write(data)
                moved()
    except (OSError, EOFError, zlib.error) as error:
        raise Refused(f"{source} cannot be read: {error}.") from None


@contextlib.contextmanager
def _client(argv: Sequence[str], end: str) -> Iterator[tuple[IO[bytes], Callable[[], None]]]:
    """A client's `stdin` or `stdout`, and a function to call whenever data has moved."""
    last, finished, stalled = [time.monotonic()], threading.Event(), threading.Event()

    def moved() -> None:
        last[0] = time.monotonic()

    def watch() -> None:
        while not finished.wait(min(10, STALLED_SECONDS)):
            if time.monotonic() - last[0] > STALLED_SECONDS:
                stalled.set()
                process.kill()

    with tempfile.TemporaryFile() as errors:
        ends: dict[str, Any] = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.DEVNULL,
            end: subprocess.PIPE,
        }
        process = subprocess.Popen(argv, stderr=errors, cwd="/", **ends)
        threading.Thread(target=watch, daemon=True).start()
        pipe, broken = getattr(process, end), False
        try:
            try:
                yield pipe, moved
                pipe.close()
            except BrokenPipeError:
                broken = True
            process.wait()
        finally:
            finished.set()
            process.kill()
            process.wait()
            with contextlib.suppress(OSError):
                pipe.close()
        if stalled.is_set():
            raise Refused(f"{Path(argv[0]).name} made no progress for {STALLED_SECONDS:g} s, and was ended.")
        if process.returncode or broken:
            errors.seek(0)
            raise Refused(
                f"{Path(argv[0]).name} failed: {_last_words(errors.read().decode('utf-8', 'replace'))}"
            )


@contextlib.contextmanager
def _as_slurmdbd(slurmdbd_conf: Path, run: Runner) -> Iterator[tuple[_Server, str]]:
    text = files.text(slurmdbd_conf)
    if text is None:
        raise Refused(f"There is no {slurmdbd_conf}. Run site.yml first.")
    settings = parse(text).settings
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="weft-") as options:
        options.write(_option_file(settings))
        options.flush()
        name = _checked(settings.get("storageloc", "slurm_acct_db"))
        yield _Server([f"--defaults-file={options.name}"], run), name


def _option_file(settings: Mapping[str, str]) -> str:
    keys = {"host": "storagehost", "port": "storageport", "user": "storageuser", "password": "storagepass"}
    values = {option: settings[key] for option, key in keys.items() if key in settings}
    for key, _, value in (each.partition("=") for each in settings.get("storageparameters", "").split(",")):
        if key.lower() in _TLS:
            values[key.lower()] = value
    escaped = {option: re.sub(r'(["\\])', r"\\\1", value) for option, value in values.items()}
    return "[client]\n" + "".join(f'{option}="{value}"\n' for option, value in escaped.items())


def _program(*names: str) -> str:
    for name in names:
        if path := shutil.which(name):
            return path
    raise Refused(f"There is no {names[0]} on this host. Install MariaDB's client.")


def _tables_of(name: str) -> str:
    return f"FROM information_schema.tables WHERE table_schema = '{name}' AND table_type = 'BASE TABLE'"


def _checked(name: str) -> str:
    if not re.fullmatch(r"[\w-]+", name, re.ASCII):
        raise Refused(f"The database's name {name!r} may hold only letters, digits, _ and -.")
    return name


def _quoted(table: str) -> str:
    return "`" + table.replace("`", "``") + "`"


def _last_words(said: str) -> str:
    # The client prints the statement that failed first, and that may hold users' job scripts.
    return said.strip().rpartition("\n")[2][:300] or "it gave no reason."
