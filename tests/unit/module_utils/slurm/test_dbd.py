import pytest
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._slurm.dbd import render_dbd
from ansible_collections.weft.hpc.plugins.module_utils._slurm.versions import Release

RELEASE = Release(24, 11)


def test_config_beats_the_site_and_the_password_stays_out_of_the_text():
    text, settings, warnings = render_dbd(
        RELEASE,
        {"dbdhost": "db", "ArchiveJobs": True, "storagepass": "hunter2$=\n", "LogFile": None},
        {"DbdHost": "ctl", "StorageUser": "slurm"},
    )
    assert text.splitlines()[2:] == [
        "ArchiveJobs=YES",
        "AuthType=auth/munge",
        "DbdHost=db",
        "SlurmUser=slurm",
        "StorageType=accounting_storage/mysql",
        "StorageUser=slurm",
    ]
    assert (settings["storagepass"], settings["dbdhost"], warnings) == ("hunter2$=", "db", [])


@pytest.mark.parametrize(
    "config",
    [
        {"StoragePass": "hunter2#"},
        {"StoragePass": "hunter2\nDbdHost=x"},
        {"StoragePass": ["hunter2"]},
        {"StoragePas": "hunter2"},
        {"StoragePass=hunter2": None},
        {"StoragePass": "hunter2", "storagepass": "hunter2"},
        "StoragePass=hunter2",
    ],
)
def test_refusal_never_quotes_the_password(config):
    with pytest.raises(Refused, match="slurmdbd_config") as caught:
        render_dbd(RELEASE, config, {})
    assert "hunter2" not in str(caught.value)


def test_keys_are_checked_for_the_release():
    with pytest.raises(Refused) as caught:
        render_dbd(Release(22, 5), {"PurgeJobAftr": "1month", "DisableCoordDBD": True, "DbdHost": None}, {})
    for part in ("Did you mean PurgeJobAfter?", "It came with 24.05", "DbdHost: slurmdbd needs it"):
        assert part in str(caught.value)
