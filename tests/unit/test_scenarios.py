from pathlib import Path

import pytest
import yaml

SCENARIOS = sorted(Path(__file__).parents[2].glob("molecule/*/molecule.yml"))


@pytest.mark.parametrize("path", SCENARIOS, ids=lambda path: path.parent.name)
def test_scenario_has_tests(path):
    # Molecule passes a scenario whose tests it cannot find.
    folder = yaml.safe_load(path.read_text()).get("verifier", {}).get("directory", "tests")
    assert list((path.parent / folder).glob("test_*.py"))
