"""cgroup.conf: confinement of cores, memory and devices, in step with the plugins in slurm.conf."""

from __future__ import annotations

from collections.abc import Mapping

from .keys import Values, present
from .values import options
from .versions import Release


def settle(release: Release, given: Values, settings: Mapping[str, str]) -> dict[str, str]:
    defaults: Values = {}
    if any("cgroup" in settings.get(key, "") for key in ("ProctrackType", "TaskPlugin", "JobAcctGatherType")):
        defaults.update(ConstrainCores="YES", ConstrainDevices="YES")
        # slurmd will not start with two ways of enforcing memory limits.
        if "overmemorykill" not in options(settings.get("JobAcctGatherParams")):
            defaults.update(ConstrainRAMSpace="YES", ConstrainSwapSpace="YES")
        if release < Release(23, 11):
            defaults["CgroupAutomount"] = "YES"
    elif release >= Release(24, 5):
        defaults["CgroupPlugin"] = "disabled"
    return present({**defaults, **given})
