import json
import os
from pathlib import Path

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._host import hardware
from ansible_collections.weft.hpc.plugins.module_utils._host.gpu_types import short_name
from hypothesis import given, settings
from hypothesis import strategies as st

CPUS = "sys/devices/system/cpu"
PCI = "sys/bus/pci/devices"
quick = settings(derandomize=True, database=None, deadline=None, max_examples=30)


def write(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(f"{text}\n")


def machine(root, sockets, offline=()):
    """sockets gives each core's thread count: [[2, 2], [2, 2]] is two sockets of two cores of two threads."""
    number = 0
    for socket, cores in enumerate(sockets):
        for threads in cores:
            siblings = [cpu for cpu in range(number, number + threads) if cpu not in offline]
            for cpu in range(number, number + threads):
                write(root / CPUS / f"cpu{cpu}", online=int(cpu not in offline))
            for cpu in siblings:
                write(
                    root / CPUS / f"cpu{cpu}/topology",
                    physical_package_id=36 + 100 * socket,
                    core_id=0,
                    thread_siblings_list=",".join(map(str, siblings)),
                )
            number += threads
    write(root / "proc", meminfo="MemTotal:       131703000 kB\nMemFree: 1 kB")
    return root


def card(root, address, vendor, pci_class="0x030200", driver=None, render=None, **files):
    folder = root / PCI / address
    write(folder, vendor=vendor, **{"class": pci_class}, **files)
    if driver:
        (folder / "driver").symlink_to(f"../../../bus/pci/drivers/{driver}")
    if render:
        write(folder / "drm" / render)


def nvidia(root, address, minor, more=""):
    text = f"Model: \t\t NVIDIA A100-SXM4-80GB\nBus Location: \t {address}\nDevice Minor: \t {minor}\n{more}"
    write(root / "proc/driver/nvidia/gpus" / address, information=text)


def shape(fact):
    return tuple(fact["cpu"][key] for key in ("sockets", "cores_per_socket", "threads_per_core", "cpus"))


@pytest.fixture
def root(tmp_path):
    return machine(tmp_path, [[2, 2], [2, 2]])


def test_a_plain_machine_is_read_without_warnings(root):
    cpu = {"sockets": 2, "cores_per_socket": 2, "threads_per_core": 2, "cpus": 8}
    assert hardware.read(root) == (
        {"format": 1, "cpu": cpu, "memory_mib": 128616, "gpus": [], "rdma": []},
        [],
    )


def test_this_machine_gives_a_fact_that_json_can_carry():
    fact, _ = hardware.read(Path("/"))
    assert 1 <= json.loads(json.dumps(fact))["cpu"]["cpus"] <= os.cpu_count()


@pytest.mark.parametrize(
    ("sockets", "offline", "expected", "cause"),
    [
        ([[2] * 6 + [1] * 8], (), (1, 6, 2, 12), "allow_ecores"),
        ([[2] * 4], (0,), (1, 4, 1, 4), "1 offline"),
        ([[1] * 4, [1] * 4], (0,), (2, 3, 1, 6), "1 offline"),
        ([[2] * 4, [2] * 2], (), (2, 3, 2, 12), "differ in size"),
    ],
)
def test_uneven_cpus_get_a_layout_that_registers(tmp_path, sockets, offline, expected, cause):
    fact, (warning,) = hardware.read(machine(tmp_path, sockets, offline))
    assert (shape(fact), fact["cpu"]["uneven"]) == (expected, True)
    assert cause in warning


def test_efficiency_cores_are_left_out_even_when_no_core_has_two_threads(tmp_path):
    write(machine(tmp_path, [[1] * 6]) / "sys/devices/cpu_atom", cpus="2-5")
    assert shape(hardware.read(tmp_path)[0]) == (1, 2, 1, 2)


def test_switching_smt_off_is_not_uneven(tmp_path):
    fact, warnings = hardware.read(machine(tmp_path, [[2, 2]], offline=(1, 3)))
    assert (shape(fact), warnings) == ((1, 2, 1, 2), [])


@quick
@given(st.lists(st.lists(st.integers(1, 4), min_size=1, max_size=3), min_size=1, max_size=3))
def test_a_layout_never_claims_more_than_the_machine_has(tmp_path_factory, sockets):
    fact, warnings = hardware.read(machine(tmp_path_factory.mktemp("machine"), sockets))
    count, cores, threads, cpus = shape(fact)
    assert 1 <= count * cores * threads == cpus <= sum(map(sum, sockets))
    assert warnings or cpus == sum(map(sum, sockets))


def test_cpuinfo_serves_when_sysfs_was_not_saved(tmp_path):
    blocks = (f"processor\t: {n}\nphysical id\t: {n % 2}\ncore id\t\t: {n // 4}\n" for n in range(12))
    write(tmp_path / "proc", cpuinfo="\n".join(blocks))
    fact, (warning,) = hardware.read(tmp_path)
    assert (shape(fact), fact["memory_mib"]) == ((2, 3, 2, 12), None)
    assert "RealMemory" in warning


@pytest.mark.parametrize(("name", "cause"), [("", "lists a CPU"), ("absent", "not a folder")])
def test_a_root_with_no_machine_is_refused(tmp_path, name, cause):
    with pytest.raises(Refused, match=cause):
        hardware.read(tmp_path / name)


def test_nvidia_files_follow_the_drivers_minor_and_not_the_bus(root):
    card(root, "0000:07:00.0", "0x10de", driver="nvidia", local_cpulist="2-3")
    card(root, "0000:87:00.0", "0x10de", driver="nvidia", local_cpulist="0-7", numa_node=3)
    card(root, "0000:88:00.0", "0x10de", driver="nvidia", local_cpulist="0-7", numa_node=-1)
    write(root / "sys/devices/system/node/node3", cpumap="00000000,000000c0")
    for address, minor in (("0000:07:00.0", 2), ("0000:87:00.0", 0), ("0000:88:00.0", 1)):
        nvidia(root, address, minor)
    fact, warnings = hardware.read(root)
    assert [(gpu["type"], gpu["file"], gpu["socket"]) for gpu in fact["gpus"]] == [
        ("a100", "/dev/nvidia2", 0),
        ("a100", "/dev/nvidia0", 1),
        ("a100", "/dev/nvidia1", None),
    ]
    assert warnings == []


def test_a_gpu_known_only_to_the_driver_is_on_the_only_socket(tmp_path):
    nvidia(machine(tmp_path, [[1]]), "0000:07:00.0", 0)
    (gpu,) = hardware.read(tmp_path)[0]["gpus"]
    assert (gpu["file"], gpu["socket"], gpu["driver"]) == ("/dev/nvidia0", 0, "nvidia")


def test_amd_and_metax_gpus_are_their_render_nodes(root):
    card(root, "0000:03:00.0", "0x1002", "0x120000", "amdgpu", "renderD129", device="0x74a1")
    card(root, "0000:04:00.0", "0x9999", "0x038000", "metax")
    write(root / "sys/class/drm/renderD130")
    (root / "sys/class/drm/renderD130/device").symlink_to(f"/{PCI}/0000:04:00.0")
    assert [(gpu["vendor"], gpu["type"], gpu["file"]) for gpu in hardware.read(root)[0]["gpus"]] == [
        ("amd", "mi300x", "/dev/dri/renderD129"),
        ("metax", None, "/dev/dri/renderD130"),
    ]


@pytest.mark.parametrize(
    ("driver", "cause"),
    [(None, "no driver"), ("nouveau", "nouveau"), ("vfio-pci", "virtual machines"), ("nvidia", "dmesg")],
)
def test_a_gpu_without_a_usable_driver_is_listed_and_named(root, driver, cause):
    card(root, "0000:07:00.0", "0x10de", driver=driver, render="renderD128", device="0x2330")
    fact, (warning,) = hardware.read(root)
    assert [(gpu["type"], gpu["file"], gpu["driver"]) for gpu in fact["gpus"]] == [("h100", None, driver)]
    assert "0000:07:00.0" in warning
    assert cause in warning


def test_odd_gpus_do_not_hide_a_good_one(root):
    nvidia(root, "0000:01:00.0", "N/A")
    nvidia(root, "0000:02:00.0", 1, "GPU Excluded:\t Yes")
    nvidia(root, "0000:03:00.0", 2)
    card(root, "0000:00:01.0", "garbage")
    (root / PCI / "0000:00:02.0").symlink_to("0000:00:02.0")
    assert [gpu["file"] for gpu in hardware.read(root)[0]["gpus"]] == [None, None, "/dev/nvidia2"]


def test_a_device_file_missing_from_a_real_dev_is_reported(root):
    nvidia(root, "0000:01:00.0", 0)
    nvidia(root, "0000:02:00.0", 1)
    write(root / "dev", null="", nvidia0="")
    (warning,) = hardware.read(root)[1]
    assert "/dev/nvidia1 is missing" in warning


def test_other_chips_are_not_gpus(root):
    card(root, "0000:01:00.0", "0x1a03", "0x030000", "ast")
    card(root, "0000:02:00.0", "0x1002", "0x030000", "radeon", device="0x515e")
    card(root, "0000:03:00.1", "0x10de", "0x040300")
    card(root, "0000:03:00.2", "0x10de", "0x0c0330")
    card(root, "0000:03:00.4", "0x10de", driver="nvidia")
    (root / PCI / "0000:03:00.4/physfn").symlink_to("../0000:03:00.0")
    card(root, "0000:04:00.0", "0x10de", "0x068000", "nvidia-nvswitch")
    card(root, "0000:05:00.0", "0x1022", "0x130000")
    card(root, "0000:06:00.0", "0x1002", "0x060400", "pcieport")
    fact, warnings = hardware.read(root)
    assert (fact["gpus"], warnings) == ([], [])


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("Tesla V100-SXM2-32GB", "v100"),
        ("NVIDIA H100 80GB HBM3", "h100"),
        ("NVIDIA L40S", "l40s"),
        ("NVIDIA GeForce GTX 1080 Ti", "gtx_1080_ti"),
        ("NVIDIA RTX 6000 Ada Generation", "rtx_6000_ada"),
        ("AMD Instinct MI300X OAM", "mi300x"),
        ("NVIDIA Graphics Device", None),
        ("Unknown", None),
    ],
)
def test_a_model_gets_a_short_name(model, expected):
    assert short_name("nvidia", model, None) == expected


@quick
@given(st.text())
def test_any_model_gives_a_name_that_is_safe_in_slurm_conf(model):
    name = short_name("nvidia", model, None)
    assert name is None or (name.isidentifier() and name.isascii() and name.islower())
