import pytest
from ansible_collections.weft.hpc.plugins.module_utils._host.commands import NOT_FOUND, Result
from ansible_collections.weft.hpc.plugins.module_utils._host.sysfs import Tree
from ansible_collections.weft.hpc.plugins.module_utils._rdma.opensm import managers
from ansible_collections.weft.hpc.plugins.module_utils._rdma.opensm.managers import Claim, Manager, Process
from hypothesis import given
from hypothesis import strategies as st

A, B, OTHER = (f"0x{n:016x}" for n in (0xA1, 0xB1, 0xF1))


def sminfo(guid, priority, state):
    return (
        f"sminfo: sm lid 1 sm guid {guid:#x}, activity count 9 priority {priority} state {state} SMINFO_X\n"
    )


def record(guid, priority, state):
    return (
        f"SMInfoRecord dump:\n\t\tRID\n\t\tLID......5\n\t\tSMInfo dump:\n\t\tGUID......0x{guid:016x}\n"
        f"\t\tSM_Key......0x0\n\t\tActCount....7\n\t\tPriority....{priority}\n\t\tSMState....{state}\n"
    )


def tree(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    return Tree(root)


def process(argv, unit):
    return {
        "proc/7/comm": "opensm\n",
        "proc/7/cmdline": "\0".join(argv) + "\0",
        "proc/7/cgroup": f"0::/system.slice/{unit}\n",
    }


def no_tools(argv, **_):
    return Result(NOT_FOUND)


@given(st.integers(1, 2**64 - 1), st.integers(0, 15), st.integers(0, 3), st.sampled_from([sminfo, record]))
def test_both_tools_name_a_manager_alike(guid, priority, state, layout):
    assert managers.parse(layout(guid, priority, state)) == [
        Manager(f"0x{guid:016x}", priority, managers.STATES[state])
    ]


@given(st.integers(0, 400))
def test_cut_off_output_never_invents_a_manager(length):
    text = record(0xA1, 14, 3) + sminfo(0xB1, 13, 2)
    assert set(managers.parse(text[:length])) <= set(managers.parse(text))


@pytest.mark.parametrize("typed", [0xA1, "0xA1", " 0X00000000000000a1 ", "0000:0000:0000:00a1"])
def test_a_guid_is_read_as_people_type_it(typed):
    assert managers.guid_of(typed) == A


@pytest.mark.parametrize("typed", [True, 0, -1, 2**64, "0x", "mlx5_0", None, [A]])
def test_what_is_no_guid_is_none(typed):
    assert managers.guid_of(typed) is None


def test_the_files_of_a_hand_run_opensm_are_found_through_its_arguments(tmp_path):
    files = {
        **process(["opensm", "-F/srv/sm.conf", "--guid=0xa1", "-Y", "/srv/qos"], "session-1.scope"),
        "srv/sm.conf": "partition_config_file /old\npartition_config_file /srv/parts # ours\n",
        "srv/parts": "Default=0x7fff: ALL=full;\n",
        "srv/qos": "qos-levels\n",
    }
    seen = managers.observe(tree(tmp_path, files), no_tools)
    assert seen["files"]["partitions.conf"] == files["srv/parts"]
    assert seen["files"]["qos-policy.conf"] == files["srv/qos"]
    assert [(each["ours"], each["guid"], each["unit"]) for each in seen["processes"]] == [(False, A, "")]
    assert (seen["tools"], seen["installed"], seen["managers"]) == (False, False, {})


@pytest.mark.parametrize(
    ("unit", "drop_in", "ours"),
    [("opensm.service", True, True), ("opensm.service", False, False), ("opensm@0xa1.service", True, False)],
)
def test_only_what_wefts_unit_started_is_ours(tmp_path, unit, drop_in, ours):
    files = {**process(managers.COMMAND, unit), **({managers.DROP_IN[1:]: "x"} if drop_in else {})}
    assert [each.ours for each in managers.processes(tree(tmp_path, files))] == [ours]


def test_the_survey_lists_the_managers_behind_each_infiniband_port(tmp_path):
    files = {}
    for device, layer, end in (("irdma0", "Ethernet", "00e1"), ("mlx5_0", "InfiniBand", "00a1")):
        port = f"sys/class/infiniband/{device}/ports/1"
        files[f"{port}/link_layer"], files[f"{port}/state"] = layer, "4: ACTIVE"
        files[f"{port}/gids/0"] = "fe80:" + "0000:" * 6 + end

    def run(argv, **_):
        return Result(0, record(0xA1, 14, 3) + record(0xF1, 1, 2) if "SMIR" in argv else sminfo(0xA1, 14, 3))

    seen = managers.observe(tree(tmp_path, files), run)["managers"]
    assert {port: [each["guid"] for each in found] for port, found in seen.items()} == {A: [A, OTHER]}


@pytest.mark.parametrize(
    ("seen", "take_over", "problem", "warns"),
    [
        ([Manager(B, 13, "master")], False, None, False),
        ([Manager(OTHER, 0, "master")], False, "opensm_take_over", False),
        ([Manager(OTHER, 0, "master")], True, None, False),
        ([Manager(OTHER, 14, "master")], True, "would not outrank", False),
        ([Manager(A, 14, "master"), Manager(OTHER, 0, "standby")], False, None, True),
    ],
)
def test_a_foreign_manager_is_left_alone_unless_we_are_told_and_can_win(seen, take_over, problem, warns):
    problems, warnings = Claim(A, [A, B], 14, take_over).judge([], seen)
    assert [problem in text for text in problems] == ([True] if problem else [])
    assert bool(warnings) == warns


@pytest.mark.parametrize(
    ("unit", "guid", "take_over", "refused"),
    [
        ("opensm@0xa1.service", A, False, True),
        ("opensm@0xb1.service", B, False, True),
        ("opensmd.service", None, True, False),
        ("", A, True, True),
        ("second-rail.service", B, False, False),
    ],
)
def test_an_opensm_of_the_admins_on_our_own_host_is_foreign_too(unit, guid, take_over, refused):
    problems, _ = Claim(A, [A], 14, take_over).judge([Process(7, unit, False, guid, {})], [])
    assert bool(problems) == refused
