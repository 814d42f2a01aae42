"""Which InfiniBand port a subnet manager binds."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..._rdma.opensm.managers import CONF, guid_of, setting
from .context import Context

Port = Mapping[str, Any]


def infiniband(context: Context, host: str) -> list[Port]:
    return [
        port for port in context.ports.get(host, ()) if port["link_layer"] == "InfiniBand" and port["guid"]
    ]


def has_link(port: Port) -> bool:
    # A cold fabric's ports are in INIT.
    return port["state"] not in (None, "DOWN")


def choose(context: Context, host: str, problems: list[str], warnings: list[str]) -> Port | None:
    survey = context.surveys.get(host)
    if not survey or not survey.get("opensm"):
        warnings.append(
            f"{host}: this subnet manager did not answer. If it takes over, it does so with its old "
            "files: run site.yml when it is back."
        )
        return None
    ports = infiniband(context, host)
    if not ports:
        if (survey.get("rdma") or {}).get("driverless"):
            warnings.append(f"{host}: OpenSM is set up once the adapter's driver has been loaded.")
        else:
            others = ", ".join(
                f"{_name(port)} is {port['link_layer']}" for port in context.ports.get(host, ())
            )
            problems.append(
                f"{host}: is in subnet_managers, but has no InfiniBand port "
                f"({others or 'it has no adapter'}). "
                "Take it out of the group: RoCE and iWARP need no subnet manager."
            )
        return None

    given = context.own.get(host, {}).get("opensm_guid")
    if given not in (None, ""):
        named = [port for port in ports if _is_named(port, given)]
        if len(named) != 1:
            choices = ", ".join(f"{port['guid']} ({_name(port)})" for port in ports)
            problems.append(
                f"{host}: opensm_guid: does not name one InfiniBand port of this host. "
                f"A port's GUID is not its adapter's. Use one of {choices}."
            )
        return named[0] if len(named) == 1 else None

    # A pulled cable must not move a manager to a port on another subnet.
    seen = survey["opensm"]
    in_use = {guid_of(setting(seen["files"].get(CONF, ""), "guid"))}
    if not seen["managed"]:
        in_use |= {each["guid"] for each in seen["processes"]}
    bound = [port for port in ports if port["guid"] in in_use] or ports
    linked = [port for port in bound if has_link(port)]
    if len(linked) > 1:
        warnings.append(
            f"{host}: has several InfiniBand ports with a link, and OpenSM gets {_name(linked[0])}. "
            "Set opensm_guid to choose another."
        )
    return (linked or bound)[0]


def _name(port: Port) -> str:
    return f"{port['device']}/{port['port']}"


def _is_named(port: Port, given: object) -> bool:
    return port["guid"] == guid_of(given) or str(given).strip() in (port["device"], _name(port))
