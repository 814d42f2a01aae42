import pytest
from ansible_collections.weft.hpc.plugins.module_utils._host.commands import Result
from ansible_collections.weft.hpc.plugins.module_utils._rdma.opensm import readback
from ansible_collections.weft.hpc.plugins.module_utils._rdma.opensm.managers import Tools
from hypothesis import given
from hypothesis import strategies as st

A, B = "0x00000000000000a1", "0x00000000000000b1"
MAP = [0, 1] + [0] * 14
TABLES = {
    "qos": True,
    "sl2vl": {"ca": MAP, "swe": MAP},
    "vlarb_low": {"ca": [[0, 64]], "swe": [[0, 64]]},
    "vlarb_high": {"ca": [[1, 192]], "swe": [[1, 192]]},
    "pkeys": {},
    "pkeys_all": [0xFFFF],
    "paths": [{"source": None, "destination": B, "pkey": None, "service_id": 0x10, "sl": 1}],
}


def vlarb(name, entries):
    text = f"# {name} priority VL Arbitration Table:\n"
    for start in range(0, len(entries), 32):
        for label, column in (("VL    ", 0), ("WEIGHT", 1)):
            text += f"{label}: |" + "".join(f"0x{x[column]:<2X}|" for x in entries[start : start + 32]) + "\n"
    return text


class Port:
    def __init__(self, **changed):
        self.state, self.lanes, self.room, self.maps = "Active", "VL0-7", 8, True
        self.sl2vl, self.low, self.high, self.pkeys = MAP, [(0, 64), (0, 0)], [(1, 192)], [0xFFFF, 0]
        vars(self).update(changed)

    def show(self, what):
        return {
            "nodeinfo": "NodeType:....Switch\nGuid:....0x5\nLocalPort:....17\n",
            "portinfo": f"Lid:....3\nLinkState:....{self.state}\nOperVLs:....{self.lanes}\n"
            f"VLArbLowCap:....{self.room}\nVLArbHighCap:....8\n" + "\tIsSLMappingSupported\n" * self.maps,
            "sl2vl": "ports: in  0, out  0: |" + "".join(f"{lane:2}|" for lane in self.sl2vl) + "\n",
            "vlarb": vlarb("Low", self.low) + vlarb("High", self.high),
            "pkeys": "   0: " + " ".join(f"0x{key:04x}" for key in self.pkeys) + "\n64 pkeys capacity\n",
        }[what]


def read(own=None, switch=None, other=None, level=1, swept=True, **tables):
    ports = {"0": own or Port(), "0,1": switch or Port(), B: other or Port()}

    def run(argv, **_):
        if argv[0] == "saquery":
            found = level if "--service_id" in argv else 0
            return Result(0, "" if found is None or not swept else f"\t\tsl......{found:#x}\n")
        port = ports[argv[7]]
        return Result(255, err="failed") if port.state == "off" else Result(0, port.show(argv[6]))

    return readback.Reading(Tools(run, "mlx5_0", 1), A, {**TABLES, **tables}).take([A, B])


def test_a_fabric_that_holds_the_tables_has_no_differences():
    reading = read()
    assert (reading.differences, reading.warnings, len(reading.ports), reading.paths) == ([], [], 3, 1)


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ({"own": Port(high=[(1, 44)])}, f"port {A} has the high table 1:44, expected 1:192"),
        ({"own": Port(state="Initialize")}, "is not active"),
        ({"switch": Port(low=[(0, 0)])}, "switch 0x5 port 17 has the low table (none), expected 0:64"),
        ({"other": Port(sl2vl=[0] * 16)}, f"port {B} maps the service levels"),
        ({"pkeys": {B: [0xFFFF, 0x8010]}}, "keys 0xffff, expected 0x8010,0xffff"),
        ({"other": Port(pkeys=[0x7FFF])}, "keys 0x7fff, expected 0xffff"),
        ({"swept": False}, "has not finished"),
        ({"level": 0}, "--service_id 0x10 has service level 0, expected 1"),
    ],
)
def test_each_difference_is_named_with_its_port(fault, said):
    (difference,) = read(**fault).differences
    assert said in difference


@pytest.mark.parametrize(
    "case",
    [
        {"other": Port(state="off")},
        {"level": None},
        {"other": Port(maps=False, sl2vl=[])},
        {"other": Port(sl2vl=[7] * 16, low=[]), "qos": False},
        {"other": Port(pkeys=[0x7FFF]), "pkeys_all": [0x7FFF]},
    ],
)
def test_what_opensm_cannot_or_need_not_do_is_no_difference(case):
    assert read(**case).differences == []


def test_a_port_with_one_lane_is_held_to_that_and_named():
    reading = read(other=Port(lanes="VL0", sl2vl=[0] * 16, high=[(0, 192)]))
    assert reading.differences == []
    assert [f"{B} runs only VL0" in warning for warning in reading.warnings] == [True]


def test_a_short_table_is_held_to_the_entries_that_fit():
    reading = read(own=Port(room=1), other=Port(room=1), vlarb_low={"ca": [[0, 64], [1, 8]]})
    assert reading.differences == []
    assert "only the first 1 entries of the low table" in reading.warnings[0]


def test_the_sample_is_bounded_and_holds_a_rare_membership():
    guids = [f"0x{n:016x}" for n in range(1, 5001)]
    chosen = readback.sample({**TABLES, "pkeys": {guids[777]: [0x8010]}}, guids)
    assert len(chosen) == readback.MOST_PORTS
    assert guids[777] in chosen


ENTRIES = st.lists(st.tuples(st.integers(0, 15), st.integers(0, 255)), max_size=64)


@given(ENTRIES, ENTRIES)
def test_arbitration_tables_of_one_or_two_blocks_are_read(low, high):
    assert readback.parse_vlarb(vlarb("Low", low) + vlarb("High", high)) == {"low": low, "high": high}


@given(st.sampled_from(["sl2vl", "pkeys"]), st.integers(0, 80))
def test_cut_off_output_never_gives_a_short_map_or_a_key_of_zero(what, length):
    text = Port().show(what)[:length]
    assert readback.parse_sl2vl(text) in ([], [MAP])
    assert 0 not in readback.parse_pkeys(text)
