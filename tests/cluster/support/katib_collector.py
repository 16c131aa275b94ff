"""Plays Katib's file collector in a pod: finds, stops and waits for the trainer by the same rules, and fails alike.

What the real one sends to Katib's database, this prints as one line of JSON.
"""

import argparse
import json
import operator
import os
import re
import signal
import sys
import time
from pathlib import Path

COMPARISONS = {"less": operator.lt, "greater": operator.gt, "equal": operator.eq}


def give_up(reason):
    print(reason)
    sys.exit(255)


def children(parent):
    """The command line of each living child of a process, by its id."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            state, its_parent = (folder / "stat").read_text().rpartition(") ")[2].split()[:2]
            if int(its_parent) == parent and state != "Z":
                found[int(folder.name)] = (folder / "cmdline").read_text().replace("\0", " ")
        except OSError:
            continue  # it has just ended
    return found


def find_main(folder):
    candidates = {pid: line for pid, line in children(0).items() if pid not in (1, os.getpid())}
    if not candidates:
        give_up("there is no process to wait for")
    return min([pid for pid, line in candidates.items() if f"echo completed > {folder}" in line] or candidates)


def read_series(log, names):
    pairs = re.findall(r"([\w-]+)\s*=\s*([-+]?[\d.]+)", log.read_text()) if log.exists() else []
    return {name: [float(value) for found, value in pairs if found == name] for name in names}


def has_fired(rule, series):
    name, bound, comparison, start = rule.split(";")
    return any(COMPARISONS[comparison](value, float(bound)) for value in series[name][max(int(start) - 1, 0) :])


def stop_early(main, marker):
    marker.write_text("early-stopped")
    trainers = list(children(main))
    if len(trainers) != 1:
        give_up(f"the main process has {len(trainers)} children, not one")
    os.kill(trainers[0], signal.SIGTERM)


def collect(options):
    log, names = Path(options.path), options.m.split(";")
    main = find_main(log.parent)
    marker = log.parent / f"{main}.pid"
    stopped = False
    while main in children(0):
        if options.stop_rule and not stopped:
            series = read_series(log, names)
            if stopped := all(has_fired(rule, series) for rule in options.stop_rule):
                stop_early(main, marker)
        time.sleep(0.1)
    if not marker.exists():
        give_up("the trainer failed")
    if marker.read_text().strip() != "completed":
        give_up(f"Katib's collector would wait for ever on the marker {marker.read_text()!r}")
    print(json.dumps({"trial": options.t, "stopped": stopped, "series": read_series(log, names)}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    for flag in ("-t", "-m", "-o-type", "-s-db", "-path", "-f", "-format", "-w", "-s-earlystop"):
        parser.add_argument(flag)
    parser.add_argument("-stop-rule", action="append")
    collect(parser.parse_args())
