"""The keys of opensm.conf in OpenSM 3.3.23 and 3.3.24, and the values that each takes."""

from __future__ import annotations

from collections.abc import Callable

from .values import BadValue, between, integer, items, one_of, shown, truth

UNSET = "(null)"
QOS_PREFIXES = ("qos", "qos_ca", "qos_sw0", "qos_swe", "qos_rtr")
SECRETS = ("m_key", "sm_key", "sa_key", "cc_key")
# These are written once for each service level.
PER_LEVEL = {
    "cc_ca_cong_setting_ccti_timer": 0xFFFF,
    "cc_ca_cong_setting_ccti_increase": 255,
    "cc_ca_cong_setting_trigger_threshold": 255,
    "cc_ca_cong_setting_ccti_min": 255,
}
_ENGINES = "minhop updn dnup file ftree lash dor torus-2QoS nue dfsssp sssp no_fallback"

Reader = Callable[[object], str]


def flag(value: object) -> str:
    wanted = truth(value)
    if wanted and isinstance(value, str) and value.strip() != "TRUE":
        raise BadValue(f"OpenSM reads the text {shown(value)} as FALSE. Write TRUE, or true without quotes.")
    return "TRUE" if wanted else "FALSE"


def _number(least: int, most: int, *others: int) -> Reader:
    def read(value: object) -> str:
        number = integer(value)
        if number is None or not (least <= number <= most or number in others):
            also = "".join(f", or {other}" for other in others)
            raise BadValue(f"got {shown(value)}. Write a whole number from {least} to {most}{also}.")
        return str(number)

    return read


def _bits(count: int) -> Reader:
    def read(value: object) -> str:
        number = integer(value)
        if number is None or not 0 <= number < 2**count:
            # The value is not shown, as it may be a key.
            raise BadValue(f"is not a number of {count} bits. Write 0x and up to {count // 4} hex digits.")
        return f"0x{number:0{count // 4}x}"

    return read


def _text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, (str, int, float)):
        raise BadValue(f"got {shown(value)}. Write text, in quotes.")
    text = value.strip() if isinstance(value, str) else shown(value)
    if not text.isprintable() or "#" in text:
        raise BadValue("OpenSM ends a value at a # or a newline. Remove those, and any control character.")
    return text or UNSET


def _path(value: object) -> str:
    text = _text(value)
    if text != UNSET and not text.startswith("/"):
        raise BadValue(f"got {shown(value)}. Write an absolute path.")
    return text


def _log_file(value: object) -> str:
    return str(value) if value in ("stdout", "stderr", "-") else _path(value)


def _word(*words: str) -> Reader:
    read = one_of({word: word for word in words})
    # YAML reads a bare off as a boolean.
    return lambda value: read("off" if value is False else value)


def _parts(value: object) -> list[str]:
    return [part.strip() for item in items(value) for part in _text(item).split(",")]


def _engines(value: object) -> str:
    words = " ".join(_parts(value)).split()
    return ",".join(_word(*_ENGINES.split())(word) for word in words) or UNSET


def _pairs(first: str, top_first: int, second: str, top_second: int, most: int) -> Reader:
    def read(value: object) -> str:
        if any(isinstance(item, (int, float)) for item in items(value)):
            raise BadValue(f"got a number, as YAML reads 1:32 as 92. Write {first}:{second} in quotes.")
        parts = _parts(value)
        if not 1 <= len(parts) <= most:
            raise BadValue(f"has {len(parts)} entries. Write 1 to {most}, each as {first}:{second}.")
        pairs = []
        for part in parts:
            left, _, right = part.partition(":")
            a, b = integer(left), integer(right)
            if a is None or b is None or not (0 <= a <= top_first and 0 <= b <= top_second):
                raise BadValue(
                    f"OpenSM would misread {shown(part)}. Write {first}:{second}, separated by commas, with "
                    f"a {first} from 0 to {top_first} and a {second} from 0 to {top_second}."
                )
            pairs.append(f"{a}:{b}")
        return ",".join(pairs)

    return read


def _sl2vl(value: object) -> str:
    parts = _parts(value)
    if len(parts) != 16:
        raise BadValue(f"lists {len(parts)} lanes. List 16, one for each service level, with commas between.")
    return ",".join(str(between(0, 15)(part)) for part in parts)


def _per_level(most: int) -> Reader:
    def read(value: object) -> str:
        lines = {}
        for item in items(value):
            words = _text(item).split()
            if len(words) != 2:
                raise BadValue(f"got {shown(item)}. Write 'SERVICE_LEVEL VALUE', or a list of those.")
            lines[between(0, 15)(words[0])] = between(0, most)(words[1])
        return "\n".join(f"{level} {number}" for level, number in sorted(lines.items())) or UNSET

    return read


_U8, _U16, _U32 = _number(0, 255), _number(0, 2**16 - 1), _number(0, 2**32 - 1)

# A * marks a key that OpenSM reads only when it starts.
_TABLE: list[tuple[Reader, str]] = [
    (
        flag,
        """m_key_lookup lmc_esp0* reassign_lids ignore_other_sm single_thread* disable_multicast use_mfttop
        force_heavy_sweep port_profile_switch_nodes sweep_on_trap avoid_throttled_links* connect_roots
        use_ucast_cache* force_log_flush accum_log_file no_partition_enforcement allow_both_pkeys*
        keep_pkey_indexes qos suppress_sl2vl_mad_status_errors port_shifting guid_routing_order_no_scatter*
        sa_db_dump do_mesh_analysis exit_on_fatal honor_guid2lid_file daemon* sm_inactive babbling_port_policy
        drop_event_subscriptions ipoib_mcgroup_creation_validation mcgroup_join_validation
        use_original_extended_sa_rates_only use_optimized_slvl fsync_high_avail_files perfmgr* perfmgr_redir*
        perfmgr_ignore_cas* perfmgr_rm_nodes* perfmgr_log_errors* perfmgr_query_cpi* perfmgr_xmit_wait_log*
        congestion_control enable_quirks no_clients_rereg consolidate_ipv6_snm_req nue_include_switches*
        quasi_ftree_indexing""",
    ),
    (
        _path,
        """port_prof_ignore_file* hop_weights_file* dimn_ports_file* port_search_ordering_file*
        partition_config_file* qos_policy_file* dump_files_dir* lid_matrix_dump_file* lfts_file*
        root_guid_file* cn_guid_file* io_guid_file* ids_guid_file* guid_routing_order_file* sa_db_file*
        torus_config event_db_dump_file* node_name_map_name* prefix_routes_file* per_module_logging_file*""",
    ),
    (_log_file, "log_file*"),
    (_text, "event_plugin_name* event_plugin_options* log_prefix"),
    (_engines, "routing_engine*"),
    # The local console needs a terminal, which a service does not have.
    (_word("off", "loopback", "socket"), "console*"),
    (_word("both", "in", "out", "off"), "part_enforce"),
    (_bits(64), "guid* m_key sm_key sa_key subnet_prefix* cc_key*"),
    (_bits(256), "cc_sw_cong_setting_victim_mask cc_sw_cong_setting_credit_mask"),
    (
        _U32,
        """sweep_interval max_smps_timeout transaction_retries* long_transaction_timeout* max_msg_fifo_timeout
        polling_retry_number log_max_size scatter_ports perfmgr_xmit_wait_threshold*
        cc_sw_cong_setting_control_map""",
    ),
    (
        _number(1, 2**32 - 1),
        """transaction_timeout* sminfo_polling_timeout perfmgr_max_outstanding_queries*
        cc_max_outstanding_mads*""",
    ),
    (_number(0, 2**31 - 1), "max_wire_smps max_wire_smps2"),
    (
        _U16,
        """m_key_lease_period max_reverse_hops* cc_sw_cong_setting_marking_rate
        cc_ca_cong_setting_port_control cc_ca_cong_setting_control_map""",
    ),
    (_number(1, 2**16 - 1), "console_port* perfmgr_sweep_time_s*"),
    (_U8, "log_flags sm_assigned_guid cc_sw_cong_setting_packet_size"),
    # The ranges below are the widths of the fields on the wire, which OpenSM fills without a check.
    (
        _number(0, 31),
        "subnet_timeout packet_life_time head_of_queue_lifetime leaf_head_of_queue_lifetime",
    ),
    (
        _number(0, 15),
        """sm_priority sm_sl local_phy_errors_threshold overrun_errors_threshold nue_max_num_vls
        cc_sw_cong_setting_threshold cc_sw_cong_setting_credit_starvation_threshold""",
    ),
    (_number(0, 14), "lash_start_vl"),
    (_number(0, 7), "lmc* vl_stall_count leaf_vl_stall_count"),
    (_number(0, 3), "m_key_protection_level"),
    (_number(0, 2), "fdr10"),
    (_number(1, 5), "max_op_vls"),
    (_number(0, 7, 15), "force_link_speed"),
    (_number(0, 15, 30, 31), "force_link_speed_ext"),
    (_number(0, 31, 255), "force_link_width"),
    (_number(2, 24, 63), "max_rate_enum"),
    (_pairs("shift", 3, "multiplier", 2**14 - 1, 1), "cc_sw_cong_setting_credit_starvation_return_delay"),
    (_pairs("shift", 3, "multiplier", 2**14 - 1, 128), "cc_cct"),
    *((_per_level(most), name) for name, most in PER_LEVEL.items()),
    *((_number(0, 15), f"{prefix}_max_vls") for prefix in QOS_PREFIXES),
    *((_number(0, 255, -1), f"{prefix}_high_limit") for prefix in QOS_PREFIXES),
    *((_pairs("lane", 14, "weight", 255, 64), f"{p}_vlarb_high {p}_vlarb_low") for p in QOS_PREFIXES),
    *((_sl2vl, f"{prefix}_sl2vl") for prefix in QOS_PREFIXES),
]
READERS = {name.rstrip("*"): read for read, names in _TABLE for name in names.split()}
START_ONLY = frozenset(name[:-1] for _, names in _TABLE for name in names.split() if name.endswith("*"))


def is_lane_key(key: str) -> bool:
    return key.startswith("qos_") and key != "qos_policy_file"
