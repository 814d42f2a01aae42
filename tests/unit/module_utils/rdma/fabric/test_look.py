"""From ibnetdiscover's text to problems and topology.conf, on fabrics written here."""

import json
from typing import NamedTuple

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._host.commands import NOT_FOUND, TIMED_OUT, Result
from ansible_collections.weft.hpc.plugins.module_utils._rdma.fabric import discover, errors, look
from ansible_collections.weft.hpc.plugins.module_utils._rdma.fabric.live import Live
from ansible_collections.weft.hpc.plugins.module_utils._rdma.fabric.memory import Memory
from ansible_collections.weft.hpc.plugins.module_utils._rdma.fabric.model import Fabric
from ansible_collections.weft.hpc.plugins.module_utils._slurm import hostlist
from hypothesis import given, settings
from hypothesis import strategies as st

quick = settings(max_examples=60)
GUIDS = {}


class Cable(NamedTuple):
    """A name with a space is an adapter. What follows | in a name tells like-named devices apart."""

    a: str
    a_port: int
    b: str
    b_port: int
    rate: str = "4xEDR"


def guid(name, port=0):
    return GUIDS.setdefault(name, 0xAB000 + 16 * len(GUIDS)) + (port if " " in name else 0)


def text(cables, rows=False, chips=None):
    ports = {}
    for a, a_port, b, b_port, rate in cables:
        ports.setdefault(a, []).append((a_port, b, b_port, rate))
        ports.setdefault(b, []).append((b_port, a, a_port, rate))

    def said(name):
        return name.partition("|")[0]

    def row(name, port):
        return f"{'CA' if ' ' in name else 'SW'} 5 {port} 0x{guid(name, port):016x}"

    def node(name):
        return f'"{"H" if " " in name else "S"}-{guid(name):016x}"'

    def at(name, port):
        return f"[{port}]({guid(name, port):x}) " if " " in name else f"[{port}]"

    lines = ['DR path slid 0; dlid 0; 0 -> new Channel Adapter {00000000000ab000} portnum 1 lid 0-0 ""']
    for name, own in ports.items():
        if rows:
            lines += [
                f"{row(name, port)} {rate.replace('x', 'x ')} - {row(far, to)} "
                f"( '{said(name)}' - '{said(far)}' )"
                for port, far, to, rate in own
            ]
            continue
        word, rest, lid = (
            ("Ca", "", "lid 5 lmc 0 ") if " " in name else ("Switch", " base port 0 lid 5 lmc 0", "")
        )
        lines += [
            "",
            f"devid=0x{(chips or {}).get(name, 1)}",
            f'{word}\t36 {node(name)}\t# "{said(name)}"{rest}',
        ]
        lines += [
            f'{at(name, port)}\t{node(far)}{at(far, to)}\t# {lid}"{said(far)}" lid 5 {rate}'
            for port, far, to, rate in own
        ]
    return "\n".join(lines) + "\n"


def tree():
    nodes = [Cable(f"n{n + 1} mlx5_0", 1, f"leaf{n // 4 + 1}", n % 4 + 1) for n in range(8)]
    return nodes + [Cable(f"leaf{n}", 10 + up, f"spine{up}", n) for n in (1, 2) for up in (1, 2)]


def pods():
    """Two rails a host, two leaves a rack, two racks a pod, and two pods."""
    cables = []
    for rack in range(4):
        for rail in range(2):
            leaf = f"r{rack}-{rail}"
            cables += [Cable(f"g{2 * rack + n} mlx5_{rail}", 1, leaf, n + 1) for n in range(2)]
            cables += [Cable(leaf, 10 + up, f"s{rack // 2}-{up}", 1 + 2 * rack + rail) for up in range(2)]
    return cables + [Cable(f"s{pod}-{up}", 20, f"core{up}", 1 + pod) for pod in range(2) for up in range(2)]


def changed(cables, rate, *indexes):
    return [cable._replace(rate=rate) if at in indexes else cable for at, cable in enumerate(cables)]


def see(cables, last=None, sweep=None, rows=False, chips=None, **request):
    if last:
        request.update(past=Memory.from_json(last["memory"]), previous_topology=last["topology_conf"])
    fabric, _ = discover.parse(text(cables, rows, chips), "f")
    return json.loads(json.dumps(look.describe(fabric, sweep, look.Request(**request))))


def messages(result):
    return [problem["message"].partition(". The far")[0] for problem in result["problems"]]


def switches(result):
    lines = [line.split() for line in result["topology_conf"].splitlines() if not line.startswith("#")]
    return {name.partition("=")[2]: below.partition("=")[2] for name, below in lines}


def counted(at, name="SymbolErrorCounter", count=0, failures=0):
    lines = [
        f"   GUID 0x{guid('leaf1'):x} port {port}: [{name} == {count} (1.0K)]" for port in ("ALL", 2) if count
    ]
    lines += ["## Summary: 12 nodes checked", *[f"##          {failures} PMA query failures"] * failures]
    return errors.parse("\n".join(lines), at)


@pytest.mark.parametrize("rows", [False, True])
def test_both_layouts_give_each_device_and_cable_once(rows):
    odd = "MF0;a#b\"c'd:X/U1"
    result = see([*tree(), Cable("n1 mlx5_0", 2, "leaf2", 9), Cable("leaf1", 20, odd, 1)], rows=rows)
    levels = {each["description"]: each["level"] for each in result["switches"]}
    assert levels == {"leaf1": 1, "leaf2": 1, "spine1": 2, "spine2": 2, odd: 2}
    assert {each["host"]: len(each["ports"]) for each in result["adapters"]} == {
        f"n{n}": 1 + (n == 1) for n in range(1, 9)
    }
    assert [link["rate_gbps"] for link in result["links"]] == [100] * 14
    assert result["problems"] == []
    assert Fabric.from_json(result).to_json() == {
        key: result[key] for key in ("switches", "adapters", "links")
    }


@pytest.mark.parametrize("rows", [False, True])
@pytest.mark.parametrize(
    ("old", "new", "encoding"),
    [
        ("\n", "\r\n", "utf-8-sig"),
        ("\n", "\r\n", "utf-16"),
        ("\n", "\r", "utf-8"),
        ("\n", "\x1b[0m\n\x1b[1;32m", "utf-8"),
        (" ", "\xa0", "utf-8"),
        ("\t", "    ", "utf-8"),
    ],
)
def test_a_file_that_went_through_windows_or_a_terminal_reads_the_same(tmp_path, rows, old, new, encoding):
    plain = text(tree(), rows)
    (tmp_path / "f").write_bytes(plain.replace(old, new).encode(encoding))
    assert discover.read(str(tmp_path / "f")) == discover.parse(plain, "f")


@quick
@given(st.permutations(changed(changed(pods(), "4xQDR", 0, 7), "1xEDR", 5, 33)), st.booleans())
def test_neither_the_order_of_records_nor_the_layout_changes_the_answer(cables, rows):
    one, other = see(cables, rows=rows), see(sorted(cables))
    assert len(one["problems"]) == 4
    assert [each["message"] for each in one["problems"]] == [each["message"] for each in other["problems"]]
    assert one["topology_conf"] == other["topology_conf"]


@pytest.mark.parametrize("row", [1, 2])
def test_a_cable_whose_ends_disagree_counts_at_its_worse(row):
    lines = text(tree(), rows=True).splitlines()
    lines[row] = lines[row].replace("4x EDR", "1x QDR")
    links = discover.parse("\n".join(lines), "f")[0].links
    assert [(link.a.description, link.width) for link in links if link.speed == "QDR"] == [
        ("n1 mlx5_0", "1X")
    ]


def test_rows_that_end_before_any_cable_get_a_warning():
    _, warnings = discover.parse("SW 2 36 0x00000000000000b0 4x SDR    'edge'\n", "f")
    assert "line 1: the text ends before any cable" in warnings[0]


def test_a_file_cut_anywhere_is_refused_with_a_line():
    whole = text([Cable("leaf1", n, f"n{n} mlx5_0", 1) for n in (1, 2)])
    for size in range(len(whole) - 1):
        with pytest.raises(Refused, match=r"^f line \d+: "):
            discover.parse(whole[:size], "f")


def test_an_excerpt_of_rows_is_read_with_a_warning():
    fabric, warnings = discover.parse(text(tree(), rows=True).splitlines()[1], "f")
    assert len(fabric.links) == 1
    assert "only a part" in warnings[0]


def test_foreign_joined_missing_and_huge_files_are_refused(tmp_path):
    with pytest.raises(Refused, match="line 2: 'NodeName=n1' is not ibnetdiscover's"):
        discover.parse("# slurm.conf\nNodeName=n1\n", "f")
    with pytest.raises(Refused, match="described twice"):
        discover.parse(text(tree()) * 2, "f")
    with pytest.raises(Refused, match="no such file"):
        discover.read(str(tmp_path / "absent"))
    with pytest.raises(Refused, match="is a folder"):
        discover.read(str(tmp_path))
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(discover.MOST_BYTES + 1)
    with pytest.raises(Refused, match="over 64 MiB"):
        discover.read(str(tmp_path / "huge"))


@quick
@given(st.booleans(), st.integers(0, 2000), st.integers(0, 9), st.text(max_size=5))
def test_damaged_text_is_read_or_refused_by_line(rows, at, size, junk):
    whole = text(tree(), rows)
    try:
        result = look.describe(
            discover.parse(whole[:at] + junk + whole[at + size :], "f")[0], None, look.Request()
        )
    except Refused as error:
        result = {"topology_conf": str(error)}
    assert result["topology_conf"].startswith(("# Written by Weft", "f line "))


@pytest.mark.parametrize("rows", [False, True])
def test_narrow_and_slow_links_are_named_by_both_ends(rows):
    result = see(changed(changed(tree(), "1xQDR", 1), "4xFDR", 11), rows=rows)
    assert [(each["kinds"], each["hosts"]) for each in result["problems"]] == [
        (["narrow", "slow"], ["n2"]),
        (["slow"], []),
    ]
    assert result["problems"][0]["message"] == (
        "n2 mlx5_0/1: runs at 1X, expected 4X; runs at QDR, expected EDR. "
        "The far end is leaf1 port 2: reseat or replace that cable."
    )


def test_mixed_generations_are_no_fault():
    assert messages(see(changed(tree(), "4xQDR", 4, 5, 6, 7, 10, 11))) == []
    assert messages(see(changed(tree(), "4xQDR", 0), chips={"n1 mlx5_0": 2})) == []
    assert messages(see([*tree(), *(Cable(f"oss{n} x", 1, "leaf1", 20 + n, "4xQDR") for n in (1, 2))])) == []
    assert (
        messages(see([*changed(tree(), "4xHDR", *range(12)), Cable("login x", 1, "leaf1", 20, "2xHDR")]))
        == []
    )


@pytest.mark.parametrize("rows", [False, True])
def test_an_older_driver_among_like_named_hosts_is_no_fault(rows):
    cables = [*tree(), Cable("n9 mlx4_0", 1, "leaf1", 9, "4xFDR")]
    assert messages(see(cables, rows=rows, chips={"n9 mlx4_0": 2})) == []


@pytest.mark.parametrize("rows", [False, True])
def test_of_two_like_links_the_better_counts(rows):
    cables = [Cable(f"n{n} mlx5_0", 1, "left", n) for n in (1, 2)]
    cables += [Cable("left", n, "right", n) for n in (8, 9)]
    found = see(changed(cables, "4xQDR", 0, 3), rows=rows)["problems"]
    assert sorted((each["kind"], each["b"]["port"]) for each in found) == [("slow", 1), ("slow", 9)]


@pytest.mark.parametrize(
    ("description", "host"),
    [
        ("bluefield3 mlx5_0", "bluefield3"),
        ("gpu-mellanox1 HCA-1", "gpu-mellanox1"),
        ("Intel mlx5_0", "Intel"),
        ("Voltaire HCA 410", None),
        ("HP Lion Cub", None),
        ("QLogic Infiniband HCA", None),
        ("ConnectX-5 VPI", None),
        (" hfi1_0", None),
        ("{{ 7*7 }} <script>#", None),
    ],
)
def test_a_makers_text_is_no_host_but_a_host_may_be_named_after_a_maker(description, host):
    result = see([Cable(description, 1, "mellanox-leaf1", 1)])
    assert result["adapters"][0]["host"] == host
    assert switches(result) == ({"mellanox-leaf1": host} if host else {})


def test_one_lane_is_narrow_without_any_peer():
    assert messages(see([Cable("a x", 1, "b x", 1, "1xEDR")])) == ["a x/1: runs at 1X, expected 4X"]


def test_links_that_all_degrade_are_judged_by_their_past():
    slow = changed(tree(), "4xQDR", *range(12))
    later = see(slow, see(slow, see(tree())))
    assert len(later["problems"]) == 12
    assert messages(see(slow, later, forget=True)) == []


def test_a_vanished_cable_is_reported_until_it_is_back_replaced_or_forgotten():
    rest = tree()[1:]
    gone = see(rest, see(rest, see(tree(), rows=True)))
    assert messages(gone) == ["n1 mlx5_0/1: the link is gone"]
    assert messages(see(tree(), gone)) == []
    assert messages(see([*rest, Cable("n1 mlx5_0", 1, "leaf2", 9)], gone)) == []
    assert messages(see([*rest, Cable("n9 mlx5_0", 1, "leaf1", 1)], gone)) == []
    assert messages(see(rest, see(rest, gone, forget=True))) == []


def test_cables_beyond_a_break_are_not_blamed():
    result = see(tree()[:4], see(tree()))
    assert [each["hosts"] for each in result["problems"]] == [[], []]
    assert "6 known cables could not be checked" in result["warnings"][0]


def test_errors_count_when_they_rise():
    first = see(tree(), sweep=counted(0, count=40))
    assert messages(first) == ["n2 mlx5_0/1: SymbolErrorCounter is 40 at the far end"]
    assert messages(see(tree(), first, counted(60, count=43))) == []
    assert messages(see(tree(), first, counted(86400, count=90))) == []
    assert "rose by 50" in messages(see(tree(), see(tree(), first), counted(60, count=90)))[0]
    assert "rose by 30" in messages(see(tree(), first, counted(60, count=30)))[0]


def test_reboots_and_congestion_are_not_errors():
    assert messages(see(tree(), sweep=counted(0, "LinkDownedCounter", 80))) == []
    assert messages(see(tree(), sweep=counted(0, "PortXmitWait", 10**9))) == []


def test_a_stuck_counter_stays_a_fault():
    assert (
        "stuck"
        in messages(see(tree(), see(tree(), sweep=counted(0, count=65535)), counted(9, count=65535)))[0]
    )


def test_a_port_that_missed_a_sweep_does_not_seem_to_rise():
    missed = see(tree(), see(tree(), sweep=counted(0, count=40)), counted(1, failures=1))
    assert messages(see(tree(), missed, counted(2, count=40))) == []


@pytest.mark.parametrize(
    ("change", "said"),
    [({"format": 2}, "newer Weft"), ({"cables": ["a b"]}, "damaged"), ({"counters": [1]}, "damaged")],
)
def test_a_newer_or_damaged_memory_is_refused(change, said):
    with pytest.raises(Refused, match=said):
        Memory.from_json({**see(tree())["memory"], **change})


def test_adapters_are_mapped_by_guid_then_by_description():
    names = [
        "MT4123 ConnectX6 Mellanox Technologies",
        "wrong x",
        "N3.site.example x",
        "old x",
        "localhost x",
        "nas x",
    ]
    result = see(
        [Cable(name, 1, "leaf1", at + 1) for at, name in enumerate(names)],
        hosts={"n1": guid(names[0], 1), "n2": [f"0X{guid(names[1]):X}"]},
        aliases={"old": "n4"},
        nodes=["n1", "n2", "n3", "n4", "n5"],
    )
    assert [link["a"]["description"] for link in result["links"]] == names
    assert {each["host"] for each in result["adapters"]} == {"n1", "n2", "n3", "n4", None, "nas"}
    assert switches(result) == {"leaf1": "n[1-4]", "unplaced": "n5", "top": "leaf1,unplaced"}
    with pytest.raises(Refused, match=r"hosts\.n1: 'mlx5_0' is not a GUID"):
        see(tree(), hosts={"n1": ["mlx5_0"]})


def test_rails_and_pods_become_one_tree():
    assert switches(see(pods())) == {
        **{f"r{rack}-0": f"g[{2 * rack}-{2 * rack + 1}]" for rack in range(4)},
        "level2-r0-0": "r0-0,r1-0",
        "level2-r2-0": "r2-0,r3-0",
        "level3-r0-0": "level2-r0-0,level2-r2-0",
    }


@quick
@given(st.sets(st.integers(0, len(pods()) - 1), max_size=len(pods()) - 1))
def test_missing_cables_never_change_the_topology(pulled):
    whole = see(pods())
    broken = see([cable for at, cable in enumerate(pods()) if at not in pulled], whole)
    assert broken["topology_conf"] == whole["topology_conf"] == see(pods(), broken)["topology_conf"]


@quick
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 4)), min_size=1, max_size=12))
def test_any_cabling_lists_each_node_once_and_settles_at_once(pairs):
    cables = [Cable(f"n{node} d{at}", 1, f"sw{leaf}", at + 1) for at, (node, leaf) in enumerate(pairs)]
    nodes = [f"n{n}" for n in range(6)]
    first = see(cables, see(tree()), nodes=nodes)
    lines = first["topology_conf"].splitlines()
    listed = [name for line in lines if "Nodes=" in line for name in hostlist.expand(line.split("Nodes=")[1])]
    assert sorted(listed) == nodes
    assert see(cables, first, nodes=nodes)["topology_conf"] == first["topology_conf"]


def test_a_moved_node_follows_its_cable_and_a_removed_one_leaves():
    moved = [Cable("n1 mlx5_0", 1, "leaf2", 9), *tree()[1:]]
    result = see(moved, see(tree()), nodes=["n1", "n2", "n5"])
    assert switches(result) == {"leaf1": "n2", "leaf2": "n[1,5]", "level2-leaf1": "leaf[1-2]"}


def test_an_absent_node_follows_its_neighbours_in_a_hand_written_file():
    result = see(tree(), previous_topology="switchname=s0 nodes=n[1,9] # rack 1\nSwitchName=s1 Nodes=n[\n")
    assert switches(result)["leaf1"] == "n[1-4,9]"
    assert "line 2" in result["warnings"][0]


def test_islands_with_unusable_names_get_safe_ones_under_one_top():
    names = ["same|1", "same|2", "|3", "top", "x=[1],#y"]
    cables = [Cable(f"n{at} x", 1, name, 1) for at, name in enumerate(names)]
    found = switches(see([*cables, Cable("n8 x", 1, "n9 x", 1)]))
    assert sorted(hostlist.expand(found.pop("top"))) == sorted(found)
    assert {below: name.rpartition("-")[0] for name, below in found.items()} == {
        **dict.fromkeys(["n0", "n1", "n2", "n3"], "switch"),
        "n4": "x-1",
        "n[8-9]": "direct",
    }


def test_the_tools_are_asked_on_the_named_port_and_clear_nothing():
    calls = []

    def run(argv, timeout):
        calls.append((" ".join(argv), timeout))
        return Result(
            0, text(tree()) if argv[0] == "ibnetdiscover" else "", "path_query failed" * (len(calls) - 1)
        )

    live = Live(run, "mlx5_1", 2, 9)
    sweep, warnings = live.sweep(live.fabric()[0], 0)
    assert calls == [
        ("ibnetdiscover -C mlx5_1 -P 2", 9),
        ("ibqueryerrors --skip-sl --threshold-file /dev/null -C mlx5_1 -P 2", 9),
    ]
    assert sweep is None
    assert "were not read" in warnings[0]


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (Result(NOT_FOUND), "Install infiniband-diags"),
        (Result(TIMED_OUT), "Raise the timeout"),
        (Result(0, 'Ca\t1 "H-00000000000000a0"\t# "n1 x"\n'), "has no link"),
    ],
)
def test_a_fabric_that_cannot_be_read_is_refused_with_the_remedy(answer, said):
    with pytest.raises(Refused, match=said):
        Live(lambda *_, **__: answer, None, None, 1).fabric()


def test_bad_arguments_are_refused_together():
    with pytest.raises(Refused) as caught:
        Live(None, "-k", 0, 0)
    assert [each.partition(":")[0] for each in caught.value.problems] == ["device", "port", "timeout"]
