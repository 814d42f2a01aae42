"""The subnet managers of the simulated fabric."""

from lab_site import eventually, sh


def manager_is(machine, state):
    """The state is DISCOVER, STANDBY or MASTER."""
    return f"SMINFO_{state}" in sh(machine, "sminfo -D 0 || true")


def start_standby(machine, master):
    """The master is paused meanwhile.

    It would ask the newcomer at once, which may not answer in its first milliseconds. ibsim never times
    such a request out, so the master would sweep no more.
    """
    sh(master, "systemctl kill --signal=STOP opensm")
    try:
        sh(machine, "systemctl start opensm")
        eventually(lambda: manager_is(machine, "DISCOVER"), True)
    finally:
        sh(master, "systemctl kill --signal=CONT opensm")
    eventually(lambda: manager_is(machine, "STANDBY"), True)
