"""weft-backup: take the backup that backup.yml set up on this host, or check an archive."""

from __future__ import annotations

import argparse
import json
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from ..._backup import archive, take
from ..._errors import Refused
from ..._host.commands import run


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="weft-backup", description="Back up Slurm on this host.")
    parser.add_argument("--verify", metavar="ARCHIVE", type=Path, help="check an archive instead")
    given = parser.parse_args(argv)
    try:
        if given.verify:
            manifest = archive.verify(given.verify)
            made = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(manifest["created"]))
            print(
                f"{given.verify} is whole. It was made at {made}, and holds {', '.join(manifest['parts'])}."
            )
        else:
            print(take.take(_task(Path(take.CONFIG)), run))
    except Refused as error:
        print(error, file=sys.stderr)
        return 1
    return 0


def _task(path: Path) -> take.Task:
    try:
        found = json.loads(path.read_text())
        if found["format"] == take.FORMAT:
            return take.Task(**found["task"])
    except OSError as error:
        raise Refused(f"{path} cannot be read: {error.strerror}. Be root, or run backup.yml.") from None
    except (ValueError, KeyError, TypeError):
        pass
    raise Refused(f"{path} is damaged, or from another release of Weft. Run backup.yml.")
