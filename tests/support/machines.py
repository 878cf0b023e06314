"""Synthetic sysfs folders and /proc/cpuinfo texts. None was read off real hardware."""


def pmu(name, number, formats=None, events=None, **files):
    return {f"{name}/type": number,
            **{f"{name}/format/{key}": value for key, value in (formats or {}).items()},
            **{f"{name}/events/{key}": value for key, value in (events or {}).items()},
            **{f"{name}/{key}": value for key, value in files.items()}}


X86 = {"event": "config:0-7", "umask": "config:8-15", "edge": "config:18", "inv": "config:23",
       "cmask": "config:24-31"}
COMMON = {"cpu-cycles": "event=0x3c", "instructions": "event=0xc0"}
SHARES = ["topdown-retiring", "topdown-bad-spec", "topdown-fe-bound", "topdown-be-bound"]
METRICS = {"slots": "event=0x00,umask=0x4",
           **{name: f"event=0x00,umask={0x80 + i:#x}" for i, name in enumerate(SHARES)}}
ARM_EVENTS = {"cpu_cycles": "event=0x0011", "inst_retired": "event=0x0008",
              "l1d_cache_refill": "event=0x0003"}
ARM_FORMAT = {"event": "config:0-15", "long": "config1:0"}

SKYLAKE = pmu("cpu", 4, X86, COMMON)
INTEL = {
    **pmu("cpu", 4, {**X86, "umask": "config:8-15,40-47", "ldlat": "config1:0-15",
                     "offcore_rsp": "config1:0-63"},
          {**COMMON, **METRICS, "mem-loads": "event=0xcd,umask=0x1,ldlat=3"}),
    **pmu("power", 20, {"event": "config:0-7"},
          {"energy-pkg": "event=0x02", "energy-pkg.scale": "2.3283064365386962890625e-10",
           "energy-pkg.unit": "Joules"}, cpumask=0),
    **pmu("uncore_imc_0", 21, X86, {"cas_count_read": "event=0x04,umask=0x03"}, cpumask=0),
    **pmu("uncore_imc_1", 22, X86, {"cas_count_read": "event=0x04,umask=0x03"}, cpumask=0),
}
AMD = pmu("cpu", 4, {**X86, "event": "config:0-7,32-35"}, {"cpu-cycles": "event=0x76"})
HYBRID = {
    **pmu("cpu_core", 4, X86, {**COMMON, **METRICS}, cpus=0),
    **pmu("cpu_atom", 10, X86, {**COMMON, **dict(zip(SHARES, [
        "event=0xc2,umask=0x0", "event=0x73,umask=0x0", "event=0x71,umask=0x0",
        "event=0x74,umask=0x0"]))}, cpus=1),
}
ARM = {
    **pmu("armv8_pmuv3_0", 8, ARM_FORMAT, ARM_EVENTS, cpus="0-1"),
    **pmu("cs_etm", 9, {"cycacc": "config:12", "sinkid": "config2:0-31"}),
    "cs_etm/sinks/tmc_etr0": "0x1a2b3c4d", "cs_etm/sinks/tmc_etf0": "0x55",
    **pmu("arm_spe_0", 11, {"ts_enable": "config:0", "min_latency": "config2:0-11",
                            "inv_event_filter": "config3:0-63"}, cpumask="0-1"),
}


def x86(vendor, family, model):
    return (f"processor\t: 0\nvendor_id\t: {vendor}\ncpu family\t: {family}\nmodel\t\t: {model}\n"
            "model name\t: synthetic\nstepping\t: 1")


def intel(model):
    return x86("GenuineIntel", 6, model)


def arm_with(**codes):
    """An Arm PMU that also has these events."""
    return {**ARM, **pmu("armv8_pmuv3_0", 8, events={
        name: f"event={code:#x}" for name, code in codes.items()})}


def arm(part, revision=0, implementer=0x41):
    return (f"processor\t: 0\nCPU implementer\t: {implementer:#x}\nCPU variant\t: 0x0\n"
            f"CPU part\t: {part:#x}\nCPU revision\t: {revision}")
