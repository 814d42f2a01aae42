import pytest


def gpu(index, socket=0, kind="a100", vendor="nvidia", path="/dev/nvidia"):
    return {"vendor": vendor, "type": kind, "file": f"{path}{index}", "socket": socket}


FOUR = [gpu(0), gpu(1), gpu(2, 1), gpu(3, 1)]


@pytest.fixture
def one(site, machine):
    def build(gpus=FOUR, node=None, **request):
        return site(facts={"g1": machine(gpus=gpus)}, nodes=[{"name": "g1", **(node or {})}], **request)

    return build


def test_gpus_get_the_cores_of_their_socket_and_like_nodes_fold(site, machine):
    cluster = site(facts={"g1": machine(gpus=FOUR), "g2": machine(gpus=FOUR[::-1]), "n1": machine()})
    assert cluster.body("gres.conf") == [
        "NodeName=g[1-2] Name=gpu Type=a100 File=/dev/nvidia[0-1] Cores=0-7 Flags=nvidia_gpu_env",
        "NodeName=g[1-2] Name=gpu Type=a100 File=/dev/nvidia[2-3] Cores=8-15 Flags=nvidia_gpu_env",
    ]
    assert cluster.node("g2")["Gres"] == "gpu:a100:4"
    assert "Gres" not in cluster.node("n1")
    assert cluster.settings["grestypes"] == "gpu"


def test_gpus_are_accounted_only_with_a_database(one):
    database = {"AccountingStorageType": "accounting_storage/slurmdbd"}
    assert one(defaults=database).settings["accountingstoragetres"] == "gres/gpu"
    assert "accountingstoragetres" not in one().settings
    assert "accountingstoragetres" not in one([], defaults=database).settings


def test_mixed_vendors_share_their_flags_and_mixed_typing_drops_types(one):
    mixed = one([gpu(0), gpu(128, None, None, "amd", "/dev/dri/renderD")])
    assert mixed.body("gres.conf") == [
        "NodeName=g1 Name=gpu File=/dev/dri/renderD128 Flags=amd_gpu_env,nvidia_gpu_env",
        "NodeName=g1 Name=gpu File=/dev/nvidia0 Cores=0-7 Flags=amd_gpu_env,nvidia_gpu_env",
    ]
    assert mixed.node("g1")["Gres"] == "gpu:2"


def test_gpu_without_a_driver_is_left_out_with_a_warning(one):
    cluster = one([gpu(0), {**gpu(1), "file": None}])
    assert cluster.node("g1")["Gres"] == "gpu:a100:1"
    assert "g1: 1 of 2 GPUs have no driver" in cluster.warnings


def test_cores_are_left_out_under_another_layout(one):
    assert "Cores=" not in one(node={"Sockets": 4}).files["gres.conf"]


@pytest.mark.parametrize(
    ("gres", "devices"),
    [
        ("gpu:a100:1", [("a100", "/dev/nvidia0")]),
        ("gpu:2", [(None, "/dev/nvidia[0-1]")]),
        ("gpu:big:2", [("big", "/dev/nvidia[0-1]")]),
        ("gpu:x:1,gpu:t4:1", [("x", "/dev/nvidia0"), ("t4", "/dev/nvidia2")]),
        ("gpu:t4", [("t4", "/dev/nvidia2")]),
        ("scratch:no_consume:4G", []),
        (None, []),
    ],
)
def test_given_gres_wins_and_gres_conf_follows(one, gres, devices):
    cluster = one([gpu(0), gpu(1), gpu(2, kind="t4")], {"Gres": gres})
    assert cluster.node("g1").get("Gres") == gres
    assert [(line.get("Type"), line["File"]) for line in cluster.lines("NodeName", "gres.conf")] == devices
    assert cluster.settings.get("grestypes") == (gres and gres.split(":")[0])


def test_gres_that_the_devices_cannot_back_warns(one):
    assert "asks for 8 GPUs but 4" in one(node={"Gres": "gpu:8"}).warnings
    entries = [{"NodeName": "g1", "Name": "gpu", "File": "/dev/x[0-1]"}]
    assert "Make them agree" in one(node={"Gres": "gpu:3"}, gres=entries).warnings
    assert one(node={"Gres": "gpu:2"}, gres=entries).warnings == ""


def test_entries_replace_detected_devices_of_their_name_only(one):
    replaced = one(gres=[{"nodename": "g1", "name": "gpu", "type": "v", "file": "/dev/x[0-2]"}])
    assert replaced.body("gres.conf") == ["NodeName=g1 Name=gpu Type=v File=/dev/x[0-2]"]
    assert replaced.node("g1")["Gres"] == "gpu:v:3"
    added = one(gres=[{"Name": "shard", "Count": "1K"}], config={"GresTypes": "gpu"})
    assert added.node("g1")["Gres"] == "gpu:a100:4,shard:1024"
    assert added.settings["grestypes"] == "gpu,shard"


def test_autodetect_leaves_the_devices_to_slurmd(one):
    detected = one(gres=[{"AutoDetect": "nvml"}])
    assert detected.body("gres.conf") == ["AutoDetect=nvml"]
    assert detected.node("g1")["Gres"] == "gpu:a100:4"
    exempt = one(gres=[{"AutoDetect": "nvml"}, {"NodeName": "g1", "AutoDetect": False}]).files["gres.conf"]
    assert "NodeName=g1 AutoDetect=off" in exempt
    assert "File=/dev/nvidia[0-1]" in exempt


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"NodeName": "g9", "Name": "gpu"}, "unknown node g9"),
        ({"NodeName": "g1", "File": "/dev/x"}, "Add Name"),
        ({"Name": "gpu", "Type": "a b"}, "Type may hold"),
        ({"Name": "gpu", "Count": "many"}, "whole number"),
        ({"Name": "gpu", "Count": 3, "File": "/dev/x[0-1]"}, "File lists 2"),
    ],
)
def test_bad_entry_is_refused(refusal, machine, entry, cause):
    message = refusal(facts={"g1": machine()}, gres=[entry])
    assert message.startswith("slurm_gres_config[0]")
    assert cause in message


def test_malformed_gres_is_refused(refusal):
    assert "name[:type]:count" in refusal(nodes=[{"name": "g1", "Gres": "gpu:a:b:2"}])
