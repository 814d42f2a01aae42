"""Slurm 26.05 for a Debian 13 lab, from the distribution's unstable suite."""

from lab_site import sh

OLD, NEW = "24.11.5", "26.05"
FROM_SID = {"upgrade_apt_release": "sid"}


def offer_on(machines):
    """apt takes nothing from the suite unless it is asked to. A mirror's index of it may have expired."""
    source = r"s/^deb \(\[[^]]*\] \)\?\(.*\) trixie main$/deb [check-valid-until=no] \2 sid main/p"
    pin = r"Package: *\nPin: release n=sid\nPin-Priority: 1\n"
    for machine in machines:
        sh(
            machine,
            f"sed -n '{source}' /etc/apt/sources.list > /etc/apt/sources.list.d/sid.list && "
            f"printf '{pin}' > /etc/apt/preferences.d/sid",
        )


def version(machine):
    return sh(machine, "sinfo --version").split()[-1]
