# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_build
short_description: Build Slurm's packages and publish them in a signed repository
description:
  - Builds RPMs with C(rpmbuild -ta), or debs from the tarball's own C(debian/) folder, as the
    unprivileged user C(weft-build). The build dependencies must be installed already.
  - The build runs at low priority in the systemd unit C(weft-slurm-build), so it outlives the
    connection. Call the module until it returns RV(done) or fails. A failure is reported once,
    and the call after that builds afresh.
  - Configure gets C(--with-hdf5=no) unless HDF5 is asked for. The compiler is the system's gcc,
    whatever the environment says. A C(DRL_MIN) that nothing defines gets the value of C(DBL_MIN).
  - Nothing is published unless the packages hold every requested feature, munge and MySQL.
  - A build needs 3 GiB in C(/var/lib/weft-build). Its log stays in C(/var/log/weft-build).
  - The debs always include slurmrestd, and never sview.
author: The Weft maintainers
attributes:
  check_mode:
    description: Reports whether a build is needed, and fetches nothing.
    support: full
  diff_mode:
    description: Shows no differences.
    support: none
options:
  key:
    description: A hexadecimal digest of the inputs. Nothing is built if a repository has this name.
    type: str
    required: true
  format:
    description: V(rpm) or V(deb).
    type: str
    required: true
  source:
    description:
      - The tarball's path on the builder, or its http or https URL, of at most 512 MiB.
      - A download follows the proxy variables of the task's environment.
    type: str
    required: true
  sha256:
    description: The tarball's checksum. Only a URL may go without.
    type: str
  version:
    description: The version that the tarball must hold, such as V(24.11.5).
    type: str
    required: true
  features:
    description: Any of pmix, ucx, hwloc, lua, nvml, jwt, slurmrestd, cgroupv2 and hdf5.
    type: list
    elements: str
    default: []
  patches:
    description: Applied in order, with C(patch -p1).
    type: list
    elements: dict
    default: []
    suboptions:
      name:
        description: The patch's name in messages and in RV(details).
        type: str
        required: true
      base64:
        description: The patch's bytes.
        type: str
        required: true
  configure_options:
    description: More arguments for configure, one to an item, each passed as it is written.
    type: list
    elements: str
    default: []
  cflags:
    description: Compiler flags to follow the distribution's own.
    type: str
  rpm_macros:
    description:
      - Macros for rpmbuild. A value that holds a macro or shell syntax is refused.
      - They have no effect on debs.
    type: dict
    default: {}
  wait:
    description: How many seconds this call waits for the build to end.
    type: int
    default: 20
"""

EXAMPLES = r"""
- name: Build Slurm
  weft.hpc.slurm_build:
    key: "{{ inputs | to_json(sort_keys=true) | hash('sha256') }}"
    format: rpm
    source: /srv/slurm-24.11.5.tar.bz2
    sha256: "{{ inputs.sha256 }}"
    version: 24.11.5
    features: [pmix, hwloc, cgroupv2]
  register: build
  until: build is failed or build.done
  retries: 360
  delay: 0
"""

RETURN = r"""
done:
  description: Whether the repository is there.
  returned: always
  type: bool
progress:
  description: How far the build has come.
  returned: success
  type: str
  sample: compiling, 3 min, 412 files compiled
details:
  description:
    - The repository's C(format), C(package_format), C(version), C(package_version), C(features),
      C(patches), the source's C(sha256), and the C(traps) that applied.
  returned: when done
  type: dict
"""

from dataclasses import asdict

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._errors import Refused
from ..module_utils._host.commands import run
from ..module_utils._packages import download, recipe
from ..module_utils._packages.build import Build
from ..module_utils._packages.workshop import Workshop


def main() -> None:
    patch = {"name": {"type": "str", "required": True}, "base64": {"type": "str", "required": True}}
    module = AnsibleModule(
        argument_spec={
            "key": {"type": "str", "required": True, "no_log": False},
            "format": {"type": "str", "required": True},
            "source": {"type": "str", "required": True, "no_log": True},
            "sha256": {"type": "str"},
            "version": {"type": "str", "required": True},
            "features": {"type": "list", "elements": "str", "default": []},
            "patches": {"type": "list", "elements": "dict", "default": [], "options": patch},
            "configure_options": {"type": "list", "elements": "str", "default": []},
            "cflags": {"type": "str"},
            "rpm_macros": {"type": "dict", "default": {}},
            "wait": {"type": "int", "default": 20},
        },
        supports_check_mode=True,
    )
    # A source with no password or token in it is named in messages.
    source = module.params["source"]
    if download.shown(source) == source:
        module.no_log_values.discard(source)
    try:
        build = Build(recipe.read(module.params), Workshop(run))
        outcome = build.preview() if module.check_mode else build.advance(module.params["wait"])
    except Refused as error:
        module.fail_json(msg=str(error), done=False)
    module.exit_json(**{name: value for name, value in asdict(outcome).items() if value is not None})


if __name__ == "__main__":
    main()
