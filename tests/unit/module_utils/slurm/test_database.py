import json
import re

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._host.commands import Result
from ansible_collections.weft.hpc.plugins.module_utils._slurm.database import Database

# What MariaDB's PASSWORD('password') gives.
HASH = "*2470C0C06DEE42FD1618BB99005ADCA2EC9D1E19"
OLD, OLDER = "*" + "A" * 40, "*" + "B" * 40


def logins(*hashes):
    """The column Priv of mysql.global_priv. Its empty entry stands for the way outside the list."""
    if not hashes:
        return "NULL"
    first, *more = ({"plugin": "mysql_native_password", "authentication_string": each} for each in hashes)
    return json.dumps({"access": 0, **first, **({"auth_or": [{}, *more]} if more else {})})


def statements(has_database, has_grant, hashes, password="password"):
    """Those for before slurmdbd starts, those for afterwards, and all that was sent."""
    calls = []

    def run(argv, stdin):
        calls.append((argv, stdin))
        return Result(0, f"{has_database}\t{has_grant}\t{logins(*hashes)}\n")

    database = Database("slurm_acct_db", "slurm", password, run)
    gap = database.gap()
    database.do({**gap.before, **gap.after})
    return list(gap.before.values()), list(gap.after.values()), calls


def accepted(statement):
    return re.findall(r"'(\*\w+)'", statement.partition("ALTER USER 'slurm'@'localhost'")[2])


@pytest.mark.parametrize(
    ("found", "starts"),
    [
        ((1, 1, [HASH]), []),
        ((0, 0, []), ["CREATE DATABASE", "CREATE USER", "GRANT ALL"]),
        ((1, 1, []), ["CREATE USER"]),
        ((1, 0, [HASH]), ["GRANT ALL"]),
    ],
)
def test_only_what_is_missing_is_done(found, starts):
    before, after, _ = statements(*found)
    assert [" ".join(statement.split()[:2]) for statement in before] == starts
    assert after == []


@pytest.mark.parametrize("old", [[OLD], [OLD, OLDER]])
def test_old_passwords_hold_until_slurmdbd_answers_with_the_new_one(old):
    (before,), (after,), _ = statements(1, 1, old)
    assert accepted(before) == [HASH, *old]
    assert accepted(after) == [HASH]


@pytest.mark.parametrize("hashes", [[HASH, OLD], [OLD, HASH]])
def test_password_that_an_interrupted_or_failed_run_left_is_revoked(hashes):
    before, (after,), _ = statements(1, 1, hashes)
    assert before == []
    assert accepted(after) == [HASH]


def test_password_reaches_neither_arguments_nor_statements():
    assert "hunter2" not in repr(statements(0, 0, [OLD], "hunter2'; --"))


def test_error_gives_the_reason_without_the_hash():
    failure = Result(1, err=f"------\nSELECT '{HASH}'\n------\nERROR 1064 near '{HASH}'\n")
    with pytest.raises(Refused, match="ERROR 1064") as caught:
        Database("a", "b", "password", lambda argv, stdin: failure).gap()
    assert HASH[1:] not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "user"), [("a`b", "slurm"), ("db", "a'b"), ("", "slurm"), ("db\n", "slurm")]
)
def test_name_that_would_need_quoting_is_refused(name, user):
    with pytest.raises(Refused, match="may hold only"):
        Database(name, user, "x", None)
