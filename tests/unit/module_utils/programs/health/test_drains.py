import random
import threading

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._host.commands import Result
from ansible_collections.weft.hpc.plugins.module_utils._programs.health import drains
from hypothesis import given
from hypothesis import strategies as st

REASON = "weft-health: /home is not mounted"


def on(run, node="n1", percent=20, **how):
    return drains.Drains(node, percent, run, pause=lambda _: None, **how)


def test_a_drain_is_made_once_follows_the_fault_and_is_lifted(controller):
    on(controller).drain(REASON)
    on(controller).drain(REASON)
    assert (controller.drained, len(controller.updates)) == ({"n1": REASON}, 1)
    on(controller).drain("weft-health: / is full")
    assert controller.drained == {"n1": "weft-health: / is full"}
    assert on(controller).resume() == ("n1 is resumed.", True)
    assert controller.drained == {}


@pytest.mark.parametrize(
    ("states", "reason"),
    [
        ("IDLE+DRAIN", "fan swap"),
        ("IDLE+DRAIN", "see weft-health: log"),
        ("IDLE+DRAIN", "Not responding"),
        ("DOWN", "retired"),
        ("IDLE+FAIL", "smoke"),
        ("MIXED+REBOOT_REQUESTED", "reboot requested"),
        ("DOWN+DRAIN", "weft-health: old"),
        ("MIXED+DRAIN+REBOOT_REQUESTED", "weft-health: old"),
    ],
)
def test_what_another_has_done_to_the_node_is_left_alone(controller, states, reason):
    controller.nodes["n1"] = (set(states.split("+")), reason)
    on(controller).drain(REASON)
    on(controller).resume()
    assert controller.updates == []


@pytest.mark.parametrize("reason", ["Not responding", "weft-health: taken back"])
def test_a_node_that_boots_with_a_fault_is_drained_before_it_registers(controller, reason):
    controller.nodes["n1"] = ({"DOWN", "NOT_RESPONDING"}, reason)
    on(controller).drain(REASON)
    assert controller.drained == {"n1": REASON}


def test_an_admins_drain_during_the_wait_is_kept(controller):
    def admin(_):
        controller.nodes["n1"] = ({"IDLE", "DRAIN"}, "mine")

    drains.Drains("n1", 20, controller, pause=admin).drain(REASON)
    assert controller.updates == []


@pytest.mark.parametrize(("percent", "most"), [(0, 1), (19, 1), (20, 2), (100, 9)])
def test_one_fault_on_all_nodes_drains_only_the_share(controller, percent, most):
    controller.nodes["n10"] = ({"IDLE", "DRAIN"}, "not counted")
    said = [on(controller, node, percent).drain(REASON) for node in list(controller.nodes)]
    assert list(controller.drained.values()).count(REASON) == len(controller.updates) == most
    assert sum("NOT drained" in line for line in said) == 9 - most


def race(controller, percent, pick):
    """Every node drains at once, and `pick` says whose call the controller takes next."""
    turns = {node: threading.Semaphore(0) for node in controller.nodes}
    parked, running = threading.Semaphore(0), list(turns)

    def attend(node):
        def run(argv, **_):
            parked.release()
            turns[node].acquire()
            return controller(argv)

        try:
            on(run, node, percent).drain(REASON)
        finally:
            running.remove(node)
            parked.release()

    for node in turns:
        threading.Thread(target=attend, args=[node], daemon=True).start()
        parked.acquire()
    while running:
        for node in pick(list(running)):
            turns[node].release()
            parked.acquire()


@pytest.mark.parametrize("percent", [0, 30])
def test_the_cap_holds_in_any_order_of_calls(make_controller, percent):
    chance = random.Random(percent)
    for _ in range(60):
        controller = make_controller()
        race(controller, percent, lambda nodes: [chance.choice(nodes)])
        assert len(controller.drained) <= max(1, percent // 10)


def test_nodes_in_lockstep_fill_the_cap_exactly(controller):
    race(controller, 30, lambda nodes: nodes)
    assert len(controller.updates) == 10 + 7
    assert set(controller.drained) == {"n1", "n10", "n2"}


def test_a_drain_that_cannot_be_counted_is_taken_back(controller):
    def busy(argv, **_):
        return Result(1, err="timed out") if controller.updates and "show" in argv else controller(argv)

    with pytest.raises(Refused, match="timed out"):
        on(busy).drain(REASON)
    assert controller.drained == {}


@given(st.lists(st.text(), min_size=1).filter(lambda faults: any(c.isalnum() for c in "".join(faults))))
def test_any_fault_gives_a_reason_that_is_read_back_as_ours(make_controller, faults):
    controller, reason = make_controller(1), drains.reason_for(faults)
    on(controller).drain(reason)
    (node,) = drains.parse_nodes(controller.record("n1")).values()
    assert (node.is_ours, node.reason) == (True, reason)


def test_a_long_reason_is_cut():
    assert len(drains.reason_for(["word " * 500])) == drains.MOST_REASON


def test_a_comment_is_not_read_as_a_reason():
    text = "NodeName=a\n   State=IDLE+DRAIN\n   Comment=x\n   Reason=weft-health: y\n\n"
    assert not drains.parse_nodes(text)["a"].is_ours
