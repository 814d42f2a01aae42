import contextlib
import json
import re
from pathlib import Path

import pytest
import yaml
from ansible_collections.weft.hpc.plugins.module_utils._cluster.fabric import health
from ansible_collections.weft.hpc.plugins.module_utils._cluster.fabric.context import Context
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._host.daemon.spec import from_arguments
from ansible_collections.weft.hpc.plugins.module_utils._programs.health import config
from hypothesis import given, settings
from hypothesis import strategies as st

DEFAULTS = yaml.safe_load((Path(__file__).parents[5] / "roles/health/defaults/main.yml").read_text())


def cluster(own=(), reached=("ctl", "a", "b"), **variables):
    return Context(
        {**DEFAULTS, "slurm_config": {}, **variables},
        own=dict(own),
        surveys={host: {"daemons": {}} for host in reached},
        reached=reached,
        nodes={"a": "n1", "b": "n2"},
        hardware={
            "a": {"memory_mib": 100_000, "gpus": [{"file": "/dev/nvidia0"}, {"file": None}]},
            "b": {"memory_mib": None, "gpus": []},
        },
    )


def written(context, host="a"):
    return json.loads(health.plan(context, {})[1][host]["files"][0]["content"])


def test_a_node_reads_back_its_accepted_hardware_and_links(tmp_path):
    links = {"expect": {"width": "4X"}}
    entries = health.plan(cluster(reached=["ctl", "a"]), {"a": links})[1]
    assert list(entries) == ["a"]
    (tmp_path / "c").write_text(entries["a"]["files"][0]["content"])
    disks = [config.Disk(path) for path in ("/", "/tmp", "/var/spool")]
    assert config.load(tmp_path / "c") == config.Config("n1", 20, 100_000, 98_000, 1, links, disks=disks)


def test_a_host_in_line_has_no_work():
    context = cluster()
    shared, entries = health.plan(context, {})
    task = {"name": "weft-health", "service": False, "files": [shared["program"], *entries["a"]["files"]]}
    for survey in context.surveys.values():
        survey["daemons"]["weft-health"] = {"digest": from_arguments(task)[0].digest}
    assert list(health.plan(context, {})[1]) == ["b"]


def test_slurm_is_told_to_run_it():
    assert health.settings(cluster()) == {"HealthCheckProgram": health.PROGRAM, "HealthCheckInterval": 300}


@pytest.mark.parametrize("off", [{"health_manage": False}, {"slurm_config": {"healthcheckprogram": "/nhc"}}])
def test_it_gives_way(off):
    assert (health.settings(cluster(**off)), health.plan(cluster(**off), {})) == ({}, ({}, {}))


def test_a_host_may_have_its_own_lists():
    context = cluster({"b": {"health_mounts": []}}, health_mounts="/home")
    assert [len(written(context, host)["mounts"]) for host in "ab"] == [1, 0]


@pytest.mark.parametrize(
    ("key", "value", "wanted"),
    [
        ("mounts", "/home/", {"path": "/home"}),
        ("mounts", '["/home", "//home"]', {"path": "/home"}),
        ("mounts", {"path": "/s", "type": "NFS", "writable": "yes"}, {"type": "nfs", "writable": True}),
        ("disks", {"path": "/", "min_free": "1.5 GiB"}, {"min_free_mib": 1536, "min_free_percent": 0}),
        ("disks", [{"path": "/", "min_free": "5%"}], {"min_free_mib": 0, "min_free_percent": 5}),
        ("checks", '[ "$A" = b ]', {"command": '[ "$A" = b ]'}),
        ("checks", "probe --password=x", {"name": "1"}),
        ("checks", {"command": "/opt/fans", "timeout": "5"}, {"name": "fans", "timeout": 5}),
    ],
)
def test_values_are_read_as_people_type_them(key, value, wanted):
    (item,) = written(cluster(**{f"health_{key}": value}))[key]
    assert wanted.items() <= item.items()


def test_all_problems_come_at_once_with_their_places():
    context = cluster(
        {"b": {"health_mounts": ["/x"] * 65}},
        health_interval=0,
        health_max_drain_percent=101,
        health_mounts=["home", "/a,/b", {"paht": "/x"}],
        health_disks=[{"path": "/", "min_free": 10}, "/x", {"path": "/x", "min_free": "1G"}],
        health_checks=[True, {"command": "x", "timeout": 60}],
    )
    with pytest.raises(Refused) as caught:
        health.plan(context, {})
    assert [re.match(r"(\w: )?[^:]+", problem)[0] for problem in caught.value.problems] == [
        "health_interval",
        "health_max_drain_percent",
        *(f"a: health_mounts{place}" for place in ("[0]", "[1]", "[2].path", "[2].paht")),
        "health_disks[0].min_free",
        "health_disks[2]",
        "health_checks[0]",
        "health_checks[1].timeout",
        "b: health_mounts",
    ]


KEYS = st.sampled_from(["path", "type", "writable", "min_free", "command", "name", "timeout", 1])
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | st.sampled_from(["/x", "5%", "['", '{"a']),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=40)
@given(ANYTHING)
def test_no_value_gives_a_traceback(value):
    with contextlib.suppress(Refused):
        assert written(cluster(health_mounts=value, health_disks=value, health_checks=value))["format"] == 1
