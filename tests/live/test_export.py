"""Recording and exporting real processes."""
import csv
import io
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import urllib.parse
import urllib.request

import pytest

from support.common import (AS_USER, PMTOP, SOURCE, WORK, built_with, lines_of, need,
                            needs_paranoid_2, needs_perf, needs_root, run, until)

pytestmark = needs_perf


@pytest.mark.parametrize("flags", [[], pytest.param(["-a"], marks=[
    needs_root, pytest.mark.skipif(not built_with("BPF"), reason="built without libbpf")])])
def test_replay_equals_the_live_run_across_a_change_of_set(spawn, home, flags):
    spawn(WORK, "faults", 5000, 2, ready=True)
    process = spawn(PMTOP, *flags, "-j", "-S", "sched", "-d", 0.1, "-w", home / "r")
    live = process.stdout.readline()
    assert "another pmtop" in run([PMTOP, "-w", home / "r", "--append"], status=1).stderr
    process.send_signal(signal.SIGUSR1)
    while lines_of(live)[-1]["set"] != "memory":
        live += process.stdout.readline()
    process.terminate()
    live += process.stdout.read()
    assert {line["set"] for line in lines_of(live)} == {"sched", "memory"}
    assert run([PMTOP, "-j", "-r", home / "r"]).stdout == live


def test_a_launched_commands_summary_is_recorded(home):
    live = run([PMTOP, "-j", "-d", 0.05, "-w", home / "r", "--", "sh", "-c", "sleep 0.2; exit 3"],
               status=3).stdout
    assert run([PMTOP, "-j", "-r", home / "r"]).stdout == live


def test_killing_the_recorder_loses_nothing_that_it_printed(spawn, home):
    process = spawn(PMTOP, "-j", "-d", 0.05, "-w", home / "r")
    printed = "".join(process.stdout.readline() for _ in range(5))
    process.kill()
    assert run([PMTOP, "-j", "-r", home / "r"]).stdout.startswith(printed)


@pytest.mark.parametrize("name, shown", [
    (b'a"b,c\\d', 'a"b,c\\d'), (b"x\ny\x1b[2J", "x?y?[2J"), (b"=1+\xff\xc2\x9b", "=1+??")])
def test_hostile_names_are_safe_in_every_format(spawn, home, name, shown):
    need("promtool")
    shutil.copy(WORK, home / os.fsdecode(name))
    work = spawn(home / os.fsdecode(name), "spin", ready=True)
    run([PMTOP, "-n1", "-d", 0.1, "-p", work.pid, "-w", home / "r"])
    for source in ["-d", 0.1, "-p", work.pid], ["-r", home / "r"]:
        table, js, sheet, metrics = (run([PMTOP, "-n1", "--format", form, *source]).stdout
                                     for form in ("table", "json", "csv", "prometheus"))
        name = json.loads(js)["rows"][0]["command"]
        assert name.rstrip("?") == shown.rstrip("?") and table.endswith(f" {name}\n")
        assert {row["command"] for row in csv.DictReader(io.StringIO(sheet))} == {
            "'" * name.startswith("=") + name}
        assert f"command={json.dumps(name)}" in metrics
        run(["promtool", "check", "metrics"], input=metrics)


def free_address(host):
    """The port is free again until its server starts, so each needs a host that no other uses."""
    with socket.socket() as probe:
        probe.bind((host, 0))
        return "%s:%d" % probe.getsockname()


@pytest.mark.quiet
@pytest.mark.slow
def test_a_real_prometheus_answers_with_the_known_rate(spawn, home):
    need("prometheus", "prometheus-node-exporter")
    exporter, server = free_address("127.0.9.1"), free_address("127.0.9.2")
    (home / "p.yml").write_text(json.dumps({"scrape_configs": [
        {"job_name": "node", "scrape_interval": "500ms",
         "static_configs": [{"targets": [exporter]}]}]}))
    quiet = {"stderr": subprocess.DEVNULL}
    spawn(WORK, "faults", 20000, 2, ready=True)
    spawn(PMTOP, "-e", "page-faults", "-d", 0.05, "--format", "prometheus", "-o", home / "p.prom")
    spawn("prometheus-node-exporter", f"--web.listen-address={exporter}",
          "--collector.disable-defaults", "--collector.textfile",
          f"--collector.textfile.directory={home}", **quiet)
    spawn("prometheus", f"--web.listen-address={server}", f"--config.file={home}/p.yml",
          f"--storage.tsdb.path={home}/data", **quiet)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def query(text):
        try:
            with direct.open(f"http://{server}/api/v1/query?query={urllib.parse.quote(text)}") as f:
                return [float(item["value"][1]) for item in json.load(f)["data"]["result"]]
        except OSError:
            return []

    series = 'pmtop_events_total{command="work",event="page-faults"}'
    until(lambda: query(f"count_over_time({series}[1m]) > 11"), timeout=90, pause=0.5)
    assert query(f"rate({series}[5s])") == pytest.approx([20000], rel=0.05)
    assert query("max_over_time(node_textfile_scrape_error[1m])") == [0]
    for example in re.findall(r"```promql\n(.*?)```", (SOURCE / "doc/prometheus.md").read_text(),
                              re.S):
        assert query(f"count({example}) or vector(0)"), "the documented queries parse"


@needs_paranoid_2
@pytest.mark.skipif(not built_with("BPF"), reason="built without libbpf")
def test_the_systemd_units_capabilities_are_enough_and_each_is_needed(home):
    unit = dict(re.findall(r"^(\w+)=(.*)$", (SOURCE / "build-aux/pmtop.service.in").read_text(),
                           re.M))
    command = unit["ExecStart"].replace("/run/pmtop", str(home)).split()[1:]
    granted = ["+" + name[4:].lower() for name in unit["AmbientCapabilities"].split()]
    for caps in [granted, *([cap] for cap in granted)]:
        run([*AS_USER, f"--inh-caps={','.join(caps)}", f"--ambient-caps={','.join(caps)}", PMTOP,
             *command, "-n1", "-d", 0.1], status=0 if caps == granted else 1)
        assert caps != granted or "pmtop_events_total{cgroup=" in (home / "pmtop.prom").read_text()
