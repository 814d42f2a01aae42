"""slurmdbd's database and its user, in the MariaDB on this host."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass, field

from .._errors import Refused
from .._host import room
from .._host.commands import Runner

_HASH = re.compile(r"\*[0-9A-F]{40}")


@dataclass(frozen=True)
class Gap:
    """What is not yet so, with the statement for it: before slurmdbd starts, and once it answers."""

    before: dict[str, str] = field(default_factory=dict)
    after: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Database:
    name: str
    user: str
    password: str
    run: Runner

    def __post_init__(self) -> None:
        for what, value in (("name", self.name), ("user", self.user)):
            if not re.fullmatch(r"[\w-]+", value, re.ASCII):
                raise Refused(f"The database's {what} {value!r} may hold only letters, digits, _ and -.")

    def require_room(self) -> None:
        """On a full disk MariaDB waits in silence, and so would a slurmdbd that starts."""
        room.require(self._ask("SELECT @@datadir").strip().rstrip("/"), "aria_log_control")

    @property
    def _account(self) -> str:
        return f"'{self.user}'@'localhost'"

    @property
    def _hash(self) -> str:
        """Only this goes to the server, so that no error message or query log can quote the password."""
        return "*" + hashlib.sha1(hashlib.sha1(self.password.encode()).digest()).hexdigest().upper()

    def gap(self) -> Gap:
        whose = f"User = '{self.user}' AND Host = 'localhost'"
        has_database, has_grant, logins = self._ask(
            f"SELECT (SELECT COUNT(*) FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = '{self.name}'),"
            f" (SELECT COUNT(*) FROM mysql.db WHERE {whose} AND Db = '{self.name}' AND Alter_priv = 'Y'),"
            f" (SELECT Priv FROM mysql.global_priv WHERE {whose})"
        ).split("\t")
        hashes = _HASH.findall(logins)
        others = [each for each in hashes if each != self._hash]
        gap = Gap()
        if has_database == "0":
            gap.before[f"create the database {self.name}"] = f"CREATE DATABASE `{self.name}`"
        if self._hash not in hashes:
            # The slurmdbd that runs still logs in with the old one, and so does one that is put back.
            gap.before[f"set the password of {self.user}"] = (
                f"CREATE USER IF NOT EXISTS {self._identified(self._hash)};"
                f" ALTER USER {self._identified(self._hash, *others)}"
            )
        if has_grant == "0":
            gap.before[f"give {self.user} the database"] = f"GRANT ALL ON `{self.name}`.* TO {self._account}"
        if others:
            gap.after[f"revoke the old password of {self.user}"] = (
                f"ALTER USER {self._identified(self._hash)}"
            )
        return gap

    def _identified(self, *hashes: str) -> str:
        ways = " OR ".join(f"mysql_native_password USING '{each}'" for each in hashes)
        return f"{self._account} IDENTIFIED VIA {ways}"

    def do(self, steps: dict[str, str]) -> None:
        for statement in steps.values():
            self._ask(statement)

    def _ask(self, statement: str) -> str:
        result = self.run(["mariadb", "--batch", "--skip-column-names"], stdin=statement + ";\n")
        if not result.ok:
            reason = _HASH.sub("...", result.err.strip().rpartition("\n")[2])
            raise Refused(
                f"MariaDB: {reason}. Weft logs in as root by the local socket, or as /root/.my.cnf says."
            )
        return result.out
