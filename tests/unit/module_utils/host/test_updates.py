import pytest
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._host import updates
from ansible_collections.weft.hpc.plugins.module_utils._host.commands import Result


def test_every_package_from_slurms_source_is_pinned_whatever_its_name():
    listing = (
        "installed slurm-wlm sackd 24.11.5-4\nunpacked slurm-smd slurm-smd 25.05.1-1\n"
        "config-files slurm-wlm slurmdbd 22.05.8-4\ninstalled munge munge 0.5.16-1\n"
    )
    pins = updates.pins(lambda argv, **_: Result(0, listing))
    assert {line for line in pins.split("\n") if "Package" in line} == {
        "Package: sackd",
        "Package: slurm-smd",
    }
    assert "Package: sackd\nPin: version 24.11.5-4\nPin-Priority: 1001\n" in pins


def test_failed_updates_are_reported_in_the_package_managers_words():
    def run(argv, **_):
        return Result(0, "failed\n" if argv[0] == "systemctl" else "Reading\nE: No space left\nFailed.\n")

    with pytest.raises(Refused, match="E: No space left"):
        updates.have_ended(run)
