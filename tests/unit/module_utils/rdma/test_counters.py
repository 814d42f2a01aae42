import pytest
from ansible_collections.weft.hpc.plugins.module_utils._host.sysfs import Tree
from ansible_collections.weft.hpc.plugins.module_utils._rdma import counters, ports


@pytest.fixture
def look(tmp_path):
    folder = tmp_path / "sys/class/infiniband/a/ports/1/counters"
    folder.mkdir(parents=True)

    def look(minute, count, record=True, state="state.json"):
        (folder / "symbol_error").write_text(f"{count}\n")
        tree = Tree(tmp_path)
        return counters.compare(tree, ports.read(tree), tmp_path / state, 60 * minute, record=record)["a/1"]

    return look


@pytest.mark.parametrize(
    ("looks", "faults"),
    [
        pytest.param({0: 9000, 5: 9000}, "..", id="old errors"),
        pytest.param({0: 0, 5: 3, 65: 9, 1500: 100}, "....", id="noise"),
        pytest.param({0: 0, 1: 6, 2: 12}, "..X", id="frequent looks hide nothing"),
        pytest.param({0: 0, 5: 500, 10: 500, 60: 500, 66: 500}, ".XXX.", id="held for an hour"),
        pytest.param({0: 0, 5: 500, 50: 600, 100: 600}, ".XXX", id="held anew"),
        pytest.param({0: 0, 5: 500, 6: 0}, ".X.", id="reset after a repair"),
        pytest.param({0: 900, 5: 400}, ".X", id="reset and erring again"),
        pytest.param({0: 0, 5: 65535, 500: 65535}, ".XX", id="driven to the ceiling"),
        pytest.param({0: 70, 5: "N/A (no PMA)", 10: 70}, "...", id="unknown is not zero"),
        pytest.param({0: 0, 5: 500, 6: "N/A (no PMA)"}, ".XX", id="unknown is no repair"),
        pytest.param({900: 0, 901: 500, 0: 500, 61: 500}, ".XX.", id="clock set back"),
    ],
)
def test_only_a_real_rise_is_a_fault(look, looks, faults):
    assert "".join("X" if look(*seen).problems else "." for seen in looks.items()) == faults


def test_a_counter_found_stuck_is_a_warning(look):
    found = look(0, 65535)
    assert not found.problems
    assert "perfquery -R -C a -P 1" in found.warnings[0]


def test_a_look_that_is_not_recorded_leaves_the_state(look, tmp_path):
    look(0, 0)
    before = (tmp_path / "state.json").read_text()
    assert "symbol_error rose by 500" in look(1, 500, record=False).problems[0]
    assert (tmp_path / "state.json").read_text() == before


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1, "looks": {"x": {"count": "1", "at": 0}}}'])
def test_a_damaged_state_is_named_and_replaced(look, tmp_path, text):
    (tmp_path / "state.json").write_text(text)
    assert "is damaged" in look(0, 0).warnings[0]
    assert look(1, 500).problems


def test_a_newer_state_is_left_alone(look, tmp_path):
    (tmp_path / "state.json").write_text('{"format": 2}')
    assert "newer Weft" in look(0, 0).warnings[0]
    assert (tmp_path / "state.json").read_text() == '{"format": 2}'


def test_a_state_that_cannot_be_written_is_no_fault(look, tmp_path):
    (tmp_path / "file").touch()
    found = look(0, 0, state="file/state.json")
    assert not found.problems
    assert "cannot be written" in found.warnings[0]
