import pytest
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._host.commands import Result
from ansible_collections.weft.hpc.plugins.module_utils._slurm.database import Database

# What MariaDB's PASSWORD('password') gives.
HASH = "*2470C0C06DEE42FD1618BB99005ADCA2EC9D1E19"


def converge(counts, password="password"):
    calls = []

    def run(argv, stdin):
        calls.append((argv, stdin))
        return Result(0, counts)

    database = Database("slurm_acct_db", "slurm", password, run)
    database.create(database.missing())
    return calls


@pytest.mark.parametrize(
    ("counts", "starts"),
    [
        ("1\t1\t1\n", []),
        ("0\t0\t0\n", ["CREATE DATABASE", "CREATE USER", "GRANT ALL"]),
        ("1\t0\t1\n", ["CREATE USER"]),
        ("1\t1\t0\n", ["GRANT ALL"]),
    ],
)
def test_only_what_is_missing_is_done(counts, starts):
    assert [" ".join(statement.split()[:2]) for _, statement in converge(counts)[1:]] == starts


def test_existing_user_gets_the_new_password():
    assert f"ALTER USER 'slurm'@'localhost' IDENTIFIED BY PASSWORD '{HASH}'" in converge("1\t0\t1\n")[1][1]


def test_password_reaches_neither_arguments_nor_statements():
    assert "hunter2" not in repr(converge("0\t0\t0\n", "hunter2'; --"))


def test_error_gives_the_reason_without_the_hash():
    failure = Result(1, err=f"------\nSELECT '{HASH}'\n------\nERROR 1064 near '{HASH}'\n")
    with pytest.raises(Refused, match="ERROR 1064") as caught:
        Database("a", "b", "password", lambda argv, stdin: failure).missing()
    assert HASH[1:] not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "user"), [("a`b", "slurm"), ("db", "a'b"), ("", "slurm"), ("db\n", "slurm")]
)
def test_name_that_would_need_quoting_is_refused(name, user):
    with pytest.raises(Refused, match="may hold only"):
        Database(name, user, "x", None)
