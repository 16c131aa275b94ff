"""What `make fuzz` feeds bytes to. A target may refuse its input in the documented way, and must not fail otherwise."""

import asyncio
import contextlib
import json
import math
import tempfile
import time
from pathlib import Path

import jsonpatch
import yaml

from tests.pod.collector import event_files
from tests.pod.collector.reading import CAPTURED, SAMPLES, Run, result_of
from tests.support.server import review as envelope
from webhook.admission import pipeline
from webhook.admission.registry import manifests, reference, repository
from webhook.admission.registry.faults import LookupFault
from webhook.admission.resolve.cluster.files import FileCluster
from webhook.admission.resolve.context import Context, Request
from webhook.admission.resolve.profiles import Profiles
from webhook.admission.server import review
from webhook.contract import result
from webhook.contract.collector import Arguments, StopRule
from webhook.contract.profile import load
from webhook.errors import BadInput, Denial
from webhook.kube import documents, durations, names, quantities, selectors, workloads
from webhook.kube.images import ImageConfig
from webhook.pod.collector.readers import events
from webhook.pod.collector.scanning import scan

TESTS = Path(__file__).parents[1]
CONFIG = yaml.safe_load((TESTS / "admission/golden/cluster/katib-config.yaml").read_text())
CASES = [
    list(yaml.safe_load_all(path.read_text()))
    for path in sorted(TESTS.glob("admission/golden/*.yaml"))
    if "expected" not in path.name
]
PROFILE = documents.read([str(TESTS / "support/everything.yaml")])[0].body
PROFILE["spec"] |= {"selector": {}, "primary": {}}  # so that it reaches every case
LOOP = asyncio.new_event_loop()


class OneImage:
    """In place of the registry, so that no drawn name is ever contacted."""

    async def inspect(self, lookup, deadline):
        return ImageConfig(("fit",), ("$HOME",), "1000", "sha256:" + "0" * 64)


PROFILES = [Profiles("trialhook"), Profiles("trialhook", [documents.Document("", PROFILE)])]


def admit_twice(obj, kind, others=(), profiles=PROFILES[0]):
    context = Context(FileCluster([*others, CONFIG]), OneImage(), profiles, "trialhook:1")
    request = Request(context, "default", "fuzzer", time.monotonic() + 10)
    try:
        first = LOOP.run_until_complete(pipeline.admit(obj, kind, request, explains=profiles is PROFILES[0]))
    except Denial:
        return
    mutated = workloads.copy(jsonpatch.apply_patch(obj, first.patch))
    assert LOOP.run_until_complete(pipeline.admit(mutated, kind, request)).patch == []
    if kind in ("Pod", "Job"):
        jsonpatch.apply_patch(obj, LOOP.run_until_complete(pipeline.admit(obj, kind, request, old=mutated)).patch)


def reviews(data):
    with contextlib.suppress(BadInput):
        received = review.parse(data)
        if received.review.is_ours and received.object:
            admit_twice(received.object, received.review.kind.kind)
    review.time_allowed(data)


def _slots(value):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, key
        yield from _slots(child)


ODD = [
    None,
    "",
    "/",
    "..",
    "$(A)",
    "$",
    "x y",
    "ALL",
    "sh",
    "-c",
    "--",
    0,
    -1,
    2**40,
    1.5,
    True,
    False,
    [],
    {},
    [{}],
    [""],
    {"": ""},
]
SOURCE = json.loads(
    json.dumps(
        [
            CASES,
            PROFILE,
            [
                list(yaml.safe_load_all(path.read_text()))
                for path in sorted(TESTS.glob("admission/golden/*.expected.yaml"))
            ],
        ]
    )
)
FIELDS = list({json.dumps([key, holder[key]]): (key, holder[key]) for holder, key in _slots(SOURCE)}.values())
NAMED_FIELDS = [(key, value) for key, value in FIELDS if isinstance(key, str)]


def damaged(value, data):
    """`value` with one edit for each five bytes: which place, what kind of edit, and what to put there."""
    value = workloads.copy(value)
    for start in range(0, min(len(data) - 4, 40), 5):
        if not (slots := list(_slots(value))):
            break
        holder, key = slots[int.from_bytes(data[start : start + 2]) % len(slots)]
        edit, choice = data[start + 2] % 4, int.from_bytes(data[start + 3 : start + 5])
        if edit == 0:
            del holder[key]
        elif edit == 1:
            holder[key] = workloads.copy(ODD[choice % len(ODD)])
        elif edit == 2 or isinstance(holder, list):
            holder[key] = workloads.copy(FIELDS[choice % len(FIELDS)][1])
        else:
            holder.update([workloads.copy(NAMED_FIELDS[choice % len(NAMED_FIELDS)])])
    return value


def objects(data):
    """Random bytes rarely make valid JSON, so this edits the golden cases as trees, and reads them as files."""
    if data:
        text = json.dumps({"apiVersion": "v1", "kind": "List", "items": damaged(CASES[data[0] % len(CASES)], data[1:])})
        with contextlib.suppress(BadInput), tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(text.encode())
            found = [each.body for each in documents.read([file.name])]
            for obj in found[-1:]:
                admit_twice(obj, workloads.kind_of(obj), found, PROFILES[data[0] >> 7])


def profiles(data):
    with contextlib.suppress(BadInput):
        loaded = Profiles("trialhook", [documents.Document("", PROFILE | {"spec": damaged(PROFILE["spec"], data)})])
        admit_twice(workloads.copy(CASES[0][-1]), "Job", profiles=loaded)


def text_of(data):
    return data.decode(errors="replace")


def references(data):
    with contextlib.suppress(LookupFault):
        parsed = reference.parse(text_of(data))
        assert reference.parse(parsed.repository).repository == parsed.repository


def challenges(data):
    for challenge in repository.parse_challenges(text_of(data)).values():
        assert all(scope.endswith(":pull") for scope in repository.scopes(challenge, "fit"))


def registry_replies(data):
    for parse in (repository.parse_token, manifests.parse_manifest, manifests.parse_config):
        with contextlib.suppress(LookupFault):
            parse(data)


def amounts(data):
    with contextlib.suppress(ValueError):
        str(math.ceil(quantities.parse(text_of(data))))


def time_spans(data):
    with contextlib.suppress(ValueError):
        assert math.isfinite(durations.seconds(text_of(data)))


def label_selectors(data):
    assert names.is_label_value(names.label_safe(text_of(data)))
    with contextlib.suppress(BadInput):
        for selector in documents.parse(data, "fuzz"):
            spec = load(PROFILE | {"spec": {"selector": selector}})
            assert selectors.matches(spec.selector or {}, {"team": "vision"}) in (True, False)


def metric_lines(data):
    """The figures are the same if the bytes come in two writes, with a restart of the collector between them."""
    rules = (StopRule("loss", patience=99, start_epoch=1),)
    for options in ({}, {"format": "json"}):
        options |= {"names": "loss,val/acc,Val Acc,plain Acc@1", "rules": rules}
        whole = result_of(data, **options)
        halves = result_of(data[: len(data) // 2], data[len(data) // 2 :], restarts=True, **options)
        assert repr(whole.metrics) == repr(halves.metrics)
        assert all(text.isprintable() for text in [*whole.problems, *whole.missing.values()])
        result.encode(whole)


def scanned_logs(data):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "log").write_bytes(data)
        result.encode(scan(Arguments(path=f"{folder}/log"), Path(folder)).result)


def event_records(data):
    """As a file, and as one event whose checksums are right."""
    with contextlib.suppress(ValueError):
        assert all(type(value) is float for _, value in events.scalars_in(data, len(data))[1])
    with tempfile.TemporaryDirectory() as folder:
        run = Run(Path(folder), "loss,lr", ".", format="tensorboard")
        Path(folder, "tfevents").write_bytes(event_files.record(data) + data)
        run.read()
        run.restart_collector()
        assert not any("counts begin again" in problem for problem in run.read().problems)
        result.encode(run.read())


def files(data):
    with contextlib.suppress(BadInput):
        found = [value for value in documents.parse(data, "fuzz") if isinstance(value, dict) and value]
        assert documents.parse(documents.write(found).encode(), "fuzz") == found


LOGS = [path.read_bytes() for path in sorted(SAMPLES.glob("*.log"))]
DIGEST = "sha256:" + "a" * 64
# Where each target starts from.
SEEDS = {
    reviews: [json.dumps(envelope(case[-1], uid="1")) for case in CASES] + ["timeout=10s"],
    objects: [bytes([case]) + b"\0\x09\1\0\0" for case in range(0, 256, 7)],
    profiles: [b"", b"\0\x09\1\0\0"],
    references: ["ubuntu", f"[::1]:5000/a/b:1@{DIGEST}", "registry.invalid/a__b.c-d:v1"],
    challenges: ['Bearer realm="https://a/t",service="s",scope="repository:a:pull,push", Basic realm="x\\"y"'],
    registry_replies: [
        '{"token":"t","expires_in":60}',
        json.dumps({"manifests": [{"digest": DIGEST, "platform": {"os": "linux", "architecture": "arm64"}}]}),
        json.dumps({"os": "linux", "config": {"digest": DIGEST, "Entrypoint": ["a"], "Cmd": None, "User": "1:1"}}),
    ],
    amounts: ["500m", "1.5Gi", "1e3", "-2E"],
    time_spans: ["1h30m", "1.5s", "-3ms", "0"],
    label_selectors: ["{matchLabels: {team: vision}, matchExpressions: [{key: a, operator: In, values: [b]}]}"],
    metric_lines: [
        "\x1b[1mloss\x1b[0m=1e-05 val/acc: tensor(0.3)\r",
        '{"loss": NaN, "val": {"acc": 1}, "step": 1, "epoch": 2, "mode": "val"}\n',
        "epoch;loss;Val Acc\n1;0,5;\n",
        *LOGS,
    ],
    scanned_logs: LOGS,
    event_records: [
        event_files.event(1, event_files.scalar("loss", 0.5)),
        *(path.read_bytes() for path in sorted(CAPTURED.glob("*-events/events*"))),
    ],
    files: ['a: &x {b: [0644, yes, 1e-3, 12:30]}\nc:\n  <<: *x\n  d: |\n    text\n---\n{"e": null}'],
}
