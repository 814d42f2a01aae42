import json
from html.parser import HTMLParser
from itertools import count

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._rdma.fabric import page, report
from ansible_collections.weft.hpc.plugins.module_utils._rdma.fabric.report_files import publish
from hypothesis import given, settings
from hypothesis import strategies as st


class Site:
    """What fabric_info and rdma_link_check would return."""

    def __init__(self):
        self.fabric = {"switches": [], "adapters": [], "links": [], "problems": [], "warnings": []}
        self.ports = {}
        self.nodes = {}
        self.cables = {}
        self.serial = count(1)

    def device(self, kind, description):
        guid = f"0x{next(self.serial):016x}"
        return {"kind": kind, "guid": guid, "description": description, "port": 1, "port_guid": guid}

    def switch(self, description, level):
        end = self.device("switch", description)
        self.fabric["switches"].append({"guid": end["guid"], "description": description, "level": level})
        return end

    def cable(self, name, a, a_port, b, b_port):
        link = {"a": {**a, "port": a_port}, "b": {**b, "port": b_port}, "width": "4X", "speed": "EDR"}
        self.fabric["links"].append(link)
        self.cables[name] = link

    def adapter(self, host, device, description=None):
        end = self.device("adapter", f"{host} {device}" if description is None else description)
        named = host if description is None else None
        self.fabric["adapters"].append({**end, "host": named, "aggregation": False})
        port = {"device": device, "port": 1, "ok": True, "problems": [], "guid": end["guid"]}
        self.ports.setdefault(host, []).append({**port, "state": "ACTIVE", "link_layer": "InfiniBand"})
        self.nodes[host] = host
        return end

    def host(self, host, leaf, port, device="mlx5_0", description=None):
        self.cable(f"{host} {device}", self.adapter(host, device, description), 1, leaf, port)

    def spoil(self, name, kind):
        link = self.cables[name]
        hosts = [name.split()[0]] if link["a"]["kind"] == "adapter" else []
        problem = {"kinds": [kind], "a": link["a"], "b": link["b"], "hosts": hosts}
        self.fabric["problems"].append({**problem, "message": f"The cable is {kind}."})
        if kind == "vanished":
            self.fabric["links"].remove(link)
            self.fabric["adapters"] = [a for a in self.fabric["adapters"] if a["guid"] != link["a"]["guid"]]

    def complain(self, host, *problems, index=0, **shown):
        port = self.ports[host][index]
        port.update(ok=False, problems=[f"{port['device']}/1: {problem}" for problem in problems], **shown)

    def report(self, unreached=()):
        return report.build(self.fabric, self.ports, unreached, self.nodes, "today")


def tree(leaves=2, spines=2, hosts=2):
    site = Site()
    tops = [site.switch(f"spine{number + 1}", 2) for number in range(spines)]
    for index in range(leaves):
        leaf = site.switch(f"MF0;leaf{index + 1}:MQM8700/U1", 1)
        for number, top in enumerate(tops, 1):
            site.cable(f"leaf{index + 1}-spine{number}", leaf, hosts + number, top, index + 1)
        for number in range(1, hosts + 1):
            site.host(f"n{index * hosts + number}", leaf, number)
    return site


class Page(HTMLParser):
    def __init__(self, found):
        super().__init__()
        self.tags, self.words = [], []
        self.feed(page.html(found))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.words.append(data)

    def of_class(self, name):
        return [attrs for _, attrs in self.tags if attrs.get("class") == name]


def places(found):
    return [(fault["place"], fault["far_end"]) for fault in found["faults"]]


def test_a_healthy_fabric_has_no_fault_and_drains_nothing():
    found = tree().report()
    assert found["drain"] == {}
    assert report.table(found) == [
        "No faults on the fabric. 4 switches, 4 adapters, 8 links; 4 ports judged on 4 hosts."
    ]


@pytest.mark.parametrize("kind", ["vanished", "narrow", "slow", "erroring"])
@pytest.mark.parametrize("guid_known", [True, False])
def test_a_cable_that_both_saw_is_one_fault_with_the_switch_port(kind, guid_known):
    site = tree()
    site.nodes["n3"] = "node3"
    site.spoil("n3 mlx5_0", kind)
    site.complain("n3", "is bad.", **({} if guid_known else {"guid": None}))
    found = site.report()
    assert places(found) == [("n3 mlx5_0/1", "leaf2 port 1")]
    assert found["drain"] == {"node3": f"fabric_check: leaf2 port 1: {kind} link to n3 mlx5_0/1"}
    assert all(words in report.table(found)[1] for words in ("n3 mlx5_0/1", "leaf2 port 1", kind))
    assert report.table(found)[2].strip() == "n3 mlx5_0/1: is bad."


def test_a_fault_that_only_the_host_saw_gets_its_far_end_by_guid():
    site = tree()
    site.host("n9", site.switch("leaf9", 1), 17, description="MT4123 ConnectX6 Mellanox Technologies")
    site.complain("n9", "runs at 1X, expected 4X.")
    (fault,) = site.report()["faults"]
    assert fault["message"] == "n9 mlx5_0/1: runs at 1X, expected 4X. The far end is leaf9 port 17."


def test_rails_are_told_apart_and_an_unknown_one_is_not_guessed():
    site = tree()
    site.host("n1", site.switch("rail2", 1), 5, "mlx5_1")
    site.ports["n1"].append({"device": "mlx5_2", "port": 1})
    site.complain("n1", "is missing.", index=1, guid=None)
    site.complain("n1", "is missing.", index=2)
    found = site.report()
    assert places(found) == [("n1 mlx5_1/1", "rail2 port 5"), ("n1 mlx5_2/1", None)]
    assert "mlx5_1/1" in found["drain"]["n1"] and "mlx5_2/1" in found["drain"]["n1"]


def test_only_a_nodes_own_bad_cable_or_adapter_drains_it():
    site = tree(hosts=3)
    site.spoil("leaf1-spine2", "narrow")
    site.complain("n1", "has no subnet manager.", state="INIT")
    site.complain("n2", "runs at 1X.", "has no subnet manager.", state="INIT")
    for host in ("n3", "n4", "n5", "n6"):
        site.spoil(f"{host} mlx5_0", "vanished")
    del site.nodes["n3"], site.ports["n4"]
    site.ports["n5"][0]["unused"] = True
    found = site.report(unreached=["n4"])
    assert places(found)[0] == ("leaf1 port 5", "spine2 port 1")
    assert (len(found["faults"]), list(found["drain"])) == (7, ["n2", "n6"])
    assert "n4 did not answer" in found["faults"][4]["message"]


def test_an_adapter_that_only_bears_a_nodes_name_does_not_drain_it():
    site = tree()
    site.host("n1", site.switch("spare", 1), 1, "mlx5_9")
    site.ports["n1"].pop()
    site.spoil("n1 mlx5_9", "slow")
    found = site.report()
    assert (places(found), found["drain"]) == ([("n1 mlx5_9/1", "spare port 1")], {})


def test_a_cable_between_two_hosts_is_one_fault_of_both():
    site = Site()
    site.cable("pair", site.adapter("a", "mlx5_0"), 1, site.adapter("b", "mlx5_0"), 1)
    site.complain("a", "runs at 1X.")
    site.complain("b", "runs at 1X.")
    found = site.report()
    assert (places(found), list(found["drain"])) == ([("a mlx5_0/1", "b mlx5_0/1")], ["a", "b"])
    assert len(Page(found).of_class("cell bad")) == 1


def test_switches_of_one_name_are_told_apart():
    site = Site()
    for host in ("n1", "n2"):
        site.host(host, site.switch("leaf", 1), 1)
    site.spoil("n2 mlx5_0", "slow")
    assert places(site.report()) == [("n2 mlx5_0/1", "leaf 0x0000000000000003 port 1")]


def test_roce_is_reported_without_a_fabric():
    site = tree()
    site.fabric = None
    site.complain("n2", "has no usable GID.", link_layer="Ethernet")
    found = site.report()
    assert found["drain"] == {"n2": "fabric_check: mlx5_0/1: has no usable GID."}
    assert {"href": "#fault-1"} in [attrs for _, attrs in Page(found).tags]


def test_what_was_not_checked_is_not_called_healthy():
    assert report.table(tree().report(["n9"]))[-1].startswith("No faults, but 1 host not checked")
    assert report.table(Site().report() | {"fabric": None})[-1].startswith("No RDMA port was checked")


def test_each_bad_cable_of_a_large_fabric_is_drawn_with_its_number():
    site = tree(leaves=50, spines=4, hosts=20)
    site.spoil("n700 mlx5_0", "vanished")
    site.spoil("leaf7-spine3", "slow")
    drawn = Page(site.report())
    assert (len(drawn.of_class("cell ok")), len(drawn.of_class("cell bad vanished"))) == (999, 1)
    assert [badge["href"] for badge in drawn.of_class("badge")] == ["#fault-1", "#fault-2"]
    assert "n681, n682 … n700" in drawn.words
    targets = {attrs["href"] for _, attrs in drawn.tags if "href" in attrs}
    assert targets == {f"#{attrs['id']}" for _, attrs in drawn.tags if "id" in attrs}


def test_a_switch_that_is_gone_is_still_drawn():
    site = tree()
    for cable in ("leaf1-spine1", "leaf2-spine1"):
        site.spoil(cable, "vanished")
    del site.fabric["switches"][0]
    drawn = Page(site.report())
    assert (len(drawn.of_class("switch gone")), len(drawn.of_class("bad vanished"))) == (1, 2)


@settings(max_examples=40)
@given(st.lists(st.sampled_from(["<script>", "</title>", '"', "&lt;", "\x1b[2J", "\n", "\ud800", "x"])))
def test_descriptions_stay_text(pieces):
    def named(words):
        site = Site()
        site.host("n1", site.switch(f"s{words}s", 1), 1, description=f"a{words}a")
        site.spoil("n1 mlx5_0", "slow")
        site.fabric["problems"][0]["message"] = site.ports["n1"][0]["state"] = words
        site.fabric["warnings"] = [words]
        return site.report()

    found = named("".join(pieces))
    drawn = Page(found)
    assert [tag for tag, _ in drawn.tags] == [tag for tag, _ in Page(named("")).tags]
    assert not any("src" in attrs or attrs.get("href", "#")[0] != "#" for _, attrs in drawn.tags)
    assert found["faults"][0]["far_end"] in drawn.words
    assert "".join([*report.table(found), *found["drain"].values()]).isprintable()


def test_the_files_are_written_except_in_check_mode(tmp_path):
    site = tree()
    site.spoil("n1 mlx5_0", "slow")
    arguments = (site.fabric, site.ports, [], site.nodes, str(tmp_path / "new"))
    looked = publish(*arguments, dry_run=True)
    assert (looked["faults"], looked["paths"], list(tmp_path.iterdir())) == (1, [], [])
    assert set(publish(*arguments)["paths"]) == {str(path) for path in (tmp_path / "new").iterdir()}
    stored = json.loads((tmp_path / "new/fabric.json").read_text())
    assert stored["format"] == 1
    assert page.html(stored) == (tmp_path / "new/fabric.html").read_text(encoding="utf-8")


def test_bad_arguments_get_a_message(tmp_path):
    with pytest.raises(Refused, match=r"(?s)fabric: is not.*ports\.n1: is not"):
        publish({"failed": True}, {"n1": {"ports": []}}, [], {}, str(tmp_path))
    (tmp_path / "file").touch()
    with pytest.raises(Refused, match="cannot be written"):
        publish(None, {}, [], {}, str(tmp_path / "file"))
