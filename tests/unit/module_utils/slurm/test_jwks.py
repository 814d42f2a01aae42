from itertools import product

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._slurm import jwks

OLD, NEW = jwks.holding(b"o" * 32), b"n" * 32


def understands(reader, writer):
    keys = jwks.check(writer)
    signing = next((key for key in keys if key.get("use") == "default"), keys[0])
    return signing["kid"] in [key["kid"] for key in jwks.check(reader)]


@pytest.mark.parametrize("reached", range(4))
def test_hosts_understand_each_other_wherever_a_run_was_interrupted(reached):
    steps = [OLD, *(jwks.at_step(step, OLD, NEW) for step in (1, 2, 3))]
    controller = steps[reached]
    # The other hosts may be one step ahead, and the controller may not have read its file yet.
    for present in (steps[reached : reached + 2], steps[max(0, reached - 1) : reached + 1]):
        for step in (1, 2, 3):
            given = jwks.at_step(step, controller, NEW)
            assert all(understands(*pair) for pair in product([*present, given], repeat=2))
            present = [given]
        assert present == [jwks.holding(NEW)]


@pytest.mark.parametrize("data", [b"", b"[]", b'{"keys": []}', b'{"keys": [{"k": "secret"}]}', b"\xff"])
def test_damaged_file_is_not_handed_out(data):
    with pytest.raises(Refused, match="is damaged"):
        jwks.check(data)
