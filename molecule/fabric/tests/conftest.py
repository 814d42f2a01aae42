import pytest
from lab_site import Site


@pytest.fixture
def site(tmp_path):
    """The standby n4 is no part of Slurm. The classes are the documented two-class example."""
    return Site(
        tmp_path,
        {"slurm_controllers": ["ctl"], "slurm_compute": ["n1", "n2", "n3"], "subnet_managers": ["ctl", "n4"]},
        slurm_accounting=False,
        rdma_traffic_classes={
            "bulk": {"service_level": 0, "virtual_lane": 0, "table": "low", "weight": 64},
            "latency": {"service_level": 1, "virtual_lane": 1, "table": "high", "weight": 192},
        },
        rdma_partitions={"storage": {"pkey": "0x10", "members": ["n1"], "limited_members": ["n3"]}},
        rdma_qos_rules=[{"traffic_class": "latency", "destination": "n3"}],
        # These timers would risk false failovers on a real fabric.
        opensm_config={"sminfo_polling_timeout": 1000, "polling_retry_number": 5},
        health_interval=3,
        fabric_check_folder=str(tmp_path / "report"),
    )
