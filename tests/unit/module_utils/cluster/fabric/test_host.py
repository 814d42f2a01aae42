import pytest
from ansible_collections.weft.hpc.plugins.module_utils._cluster.fabric import host
from ansible_collections.weft.hpc.plugins.module_utils._cluster.fabric.context import Context
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._host.files import sha256
from ansible_collections.weft.hpc.plugins.module_utils._rdma import stack_gap, sysctl


def survey(ours=(), runs_jobs=False, other=(), **changes):
    seen = {
        "vendor": None,
        "drivers": [],
        "driverless": [],
        "ports": [{"name": "hca0/1", "interface": "ib0", "cabled": True}],
        "modules": dict.fromkeys(("ib_uverbs", "rdma_ucm", "ib_umad", "ib_ipoib"), "loaded"),
        "sysctl": {name: {"value": str(2**30), "writable": True} for name in sysctl.BUFFERS},
        "files": {},
        "interfaces": {
            "ib0": {"parent": None, "pkey": 0xFFFF, "mtu": 2044, "up": True, "addresses": list(ours)}
        },
        "enabled": bool(ours),
        "ours": [{"name": "ib0", "parent": "ib0", "mtu": None, "addresses": list(ours)}] if ours else [],
        "problems": [],
        **changes,
    }
    return {"rdma": seen, "runs_jobs": runs_jobs, "addresses": [*other, *(a.split("/")[0] for a in ours)]}


def context(surveys, addresses=None, reached=None, **settings):
    own = {name: {"rdma_ipoib": value} for name, value in (addresses or {}).items()}
    return Context(settings, own, surveys=surveys, reached=reached or list(surveys))


def test_only_hosts_of_this_run_with_an_adapter_and_work_get_an_entry():
    texts = stack_gap.find(stack_gap.Wanted(), survey()["rdma"]).files
    done = survey(files={path: sha256(text.encode()) for path, text in texts.items()})
    surveys = {"new": survey(), "done": done, "plain": {"rdma": None}, "outside": survey()}
    cluster = context(surveys, {"plain": "10.7.0.1/16"}, ["new", "done", "plain"])
    assert list(host.plan(cluster)) == ["new"]
    assert list(host.warnings(cluster)) == [("plain", "rdma_ipoib is not applied: there is no RDMA adapter.")]


def test_packages_spare_a_vendor_stack_and_a_host_without_an_adapter(monkeypatch):
    monkeypatch.setattr(Context, "manager", lambda *_: "dnf")
    cluster = context({"a": survey(), "b": survey(vendor="DOCA"), "c": {"rdma": None}})
    assert "libibverbs-utils" in host.packages(cluster, "a")
    assert host.packages(cluster, "b") == host.packages(cluster, "c") == []


def test_nothing_is_done_when_it_is_switched_off():
    cluster = context({"a": survey()}, {"a": "10.7.0.1/16"}, rdma_manage=False)
    assert (host.plan(cluster), host.packages(cluster, "a"), list(host.warnings(cluster))) == ({}, [], [])


def test_values_reach_the_module_as_the_kernel_spells_them():
    settings = {"net.ipv4.tcp_rmem": [1, 2, 3], "net.ipv4.tcp_mem": " 4\t5  6\n", "net.ipv4.tcp_sack": True}
    entry = host.plan(context({"a": survey()}, rdma_modules=["nvidia-peermem"], rdma_sysctl=settings))["a"]
    assert entry["modules"] == ["nvidia_peermem"]
    assert list(entry["sysctl"].values()) == ["1 2 3", "4 5 6", "1"]


def test_all_problems_come_at_once():
    surveys = {name: survey() for name in "abcd"} | {"e": survey(other=["10.7.0.8", "10.7.0.9"])}
    addresses = {"a": "10.7.0.1/16", "down": "10.7.0.1/24", "b": "x", "c": "10.7.0.8/16", "e": "10.7.0.9/16"}
    addresses["d"] = {"address": "10.7.0.4/16", "interface": "ib7"}
    settings = {"rdma_modules": ["ib_iser debug=1"], "rdma_sysctl": {"net.//.x": 1, "vm.a": "1\nvm.b = 2"}}
    with pytest.raises(Refused) as caught:
        host.plan(context(surveys, addresses, **settings))
    starts = [
        "rdma_modules: 'ib_iser debug=1'",
        "rdma_sysctl: 'net.//.x'",
        "rdma_sysctl.vm.a: must be",
        "b: rdma_ipoib: the address 'x'",
        "down: rdma_ipoib: 10.7.0.1 is given to a too",
        "c: rdma_ipoib: 10.7.0.8 is in use on e",
        "e: rdma_ipoib: 10.7.0.9 is on an interface that is not IPoIB",
        "d: rdma_ipoib: ib7 is not",
    ]
    assert [problem[: len(start)] for problem, start in zip(caught.value.problems, starts)] == starts


def test_two_hosts_may_swap_addresses_but_not_under_a_limit():
    surveys = {"a": survey(["10.7.0.1/16"]), "b": survey(["10.7.0.2/16"])}
    swapped = {"a": "10.7.0.2/16", "b": "10.7.0.1/16"}
    assert list(host.plan(context(surveys, swapped))) == ["a", "b"]
    with pytest.raises(Refused, match="in use on b"):
        host.plan(context(surveys, swapped, ["a"]))


def test_a_node_with_jobs_may_gain_an_address_but_not_lose_one():
    surveys = {"a": survey(["10.7.0.1/16"], runs_jobs=True)}
    assert host.plan(context(surveys, {"a": ["10.7.0.1/16", "10.8.0.1/16"]}))
    with pytest.raises(Refused, match="drain the node first"):
        host.plan(context(surveys))
