"""slurm.jwks, the keys of auth/slurm, and what it holds at each step of a rotation."""

from __future__ import annotations

import base64
import json
from typing import Any

from .._errors import Refused
from .._host.files import sha256

NAME = "slurm.jwks"
# Hosts at neighbouring steps understand each other, which is why there is no gap.
STEPS = ("accept the new key", "sign with the new key", "forget the old key")

Key = dict[str, Any]


def holding(secret: bytes) -> bytes:
    return _dump([{**_key(secret), "use": "default"}])


def check(data: bytes) -> list[Key]:
    """The keys. A daemon that is given a file without any would not start."""
    try:
        keys = json.loads(data)["keys"]
        if keys and all(isinstance(key[field], str) for key in keys for field in ("alg", "kty", "kid", "k")):
            return list(keys)
    except (ValueError, KeyError, TypeError):
        pass
    raise Refused(
        f"{NAME} on the first controller is damaged. Copy it from another host, or remove it for a new key."
    )


def at_step(step: int, current: bytes, secret: bytes) -> bytes:
    """The file for step 1, 2 or 3. `current` is the controller's, which is the last to take each step.

    After an interruption the steps before the controller's own give that one again, since going
    further back would part some hosts from the others.
    """
    new, keys = _key(secret), check(current)
    old = [key for key in keys if key["kid"] != new["kid"]]
    signs = any(key["kid"] == new["kid"] and key.get("use") == "default" for key in keys)
    if step == 3 or not old:
        return holding(secret)
    if step == 2 or signs:
        spare = [{field: value for field, value in key.items() if field != "use"} for key in old]
        return _dump([{**new, "use": "default"}, *spare])
    # With no key marked as the default, Slurm signs with the first.
    return _dump([*old, new])


def _key(secret: bytes) -> Key:
    text = base64.urlsafe_b64encode(secret).decode().rstrip("=")
    return {"alg": "HS256", "kty": "oct", "kid": sha256(secret)[:16], "k": text}


def _dump(keys: list[Key]) -> bytes:
    return json.dumps({"keys": keys}, indent=1, sort_keys=True).encode() + b"\n"
