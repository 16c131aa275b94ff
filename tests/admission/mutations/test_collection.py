"""What admission tells the collector and the wrapper: a workload's own options, and runs that stop as a whole."""

import json

import pytest

from tests.support.apiserver import api_server
from tests.support.cli import trialhook
from tests.support.objects import container, job, manifest, owned_by, pod, profile
from tests.support.previewing import denial, preview
from tests.support.registry import registry
from tests.support.server import serve

METRICS = {"trialhook.dev/metrics": "loss"}
OPTIONS, SHELL = "trialhook.dev/metrics-options", "trialhook.dev/shell"
RULES = "stopWhen: [{name: loss, comparison: greater, value: 10}]"
RANKS = {"completionMode": "Indexed", "completions": 3, "parallelism": 3}


def with_options(text, **rest):
    return job(annotations=METRICS | {OPTIONS: text} | rest.pop("annotations", {}), **rest)


def arguments(result):
    return result.spec["initContainers"][-1]["args"]


@pytest.mark.parametrize(
    "script",
    [
        'set -e\ntrap "kill 0" EXIT\ntensorboard &\nfit',
        "trap 'kill 0' SIGINT EXIT; fit --bootstrap 5",
        "exec 2>&1; trap 'kill 0' EXIT; mpiexec -n 2 fit",
    ],
)
def test_a_script_that_would_kill_itself_behind_the_wrapper_is_refused(script):
    trainer = container(command=["bash", "-c"], args=[script])
    assert "containers[0]: its script's `trap 'kill 0' EXIT` would fail" in denial(job(trainer, annotations=METRICS))
    assert preview(job(trainer)).container["command"] == ["bash", "-c"]


@pytest.mark.parametrize(
    "script",
    [
        "trap 'kill 0' TERM; fit",
        "trap 'kill 0' EXIT; exec fit",
        "trap 'kill 0' EXIT; fit; trap - EXIT",
        "# trap 'kill 0' EXIT\nfit",
        "setsid sh -c \"trap 'kill 0' EXIT; serve\" & fit",
    ],
)
def test_a_script_that_may_end_well_is_wrapped(script):
    command = preview(job(container(command=["sh", "-c", script]), annotations=METRICS)).container["command"]
    assert command[-4:] == ["--", "sh", "-c", script]


def test_the_annotations_options_win_field_by_field():
    wanted = profile(metrics={"path": "/results/m.log", "stopWhen": [{"name": "loss", "patience": 9}]})
    text = "stopWhen:\n- {name: Val Loss, patience: 2, startEpoch: 1}\nobjective: {name: loss, goal: maximize}"
    assert set(arguments(preview(with_options(text), wanted))) == {
        "--metrics=loss",
        "--path=/var/lib/trialhook/source/m.log",
        "--shown-path=/results/m.log",
        '--stop-when={"name":"Val Loss","startEpoch":1,"patience":2}',
        '--objective={"name":"loss","goal":"maximize"}',
    }


def test_tensorboards_path_is_a_directory():
    result = preview(with_options("{format: tensorboard, path: /logs}"))
    assert result.container["volumeMounts"][-1]["mountPath"] == "/logs"
    assert {"--path=/var/lib/trialhook/source", "--format=tensorboard"} <= set(arguments(result))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("paht: /a/b", "paht: unknown field (did you mean path?)"),
        ("names: [loss]", "names: unknown field"),
        ("mlflow: {uri: 'http://elsewhere.invalid'}", "mlflow: unknown field"),
        ("patterns: ['(one)']", "patterns[0]: must have two groups"),
        ("stopWhen: [{name: loss}]", "stopWhen[0]: set exactly one of comparison, patience, median"),
        ("stopWhen: [{name: loss, comparison: less}]", "stopWhen[0]: a comparison needs a value"),
        ("resources: {limits: {nvidia.com/gpu: 1}}", "resources.limits['nvidia.com/gpu']: unknown field"),
        ("format: tensorboard", "the format tensorboard needs a `path`"),
        ("path: [", "its YAML: line 1: invalid YAML"),
        ("[]", "the document: must be a map of fields"),
        ("#" * 5000, "it is longer than the limit of 4,096 bytes"),
    ],
    ids=lambda each: each[:30],
)
def test_a_mistake_in_them_is_a_denial_that_names_the_field(text, message):
    assert f"annotations[{OPTIONS}]: {message}" in denial(with_options(text))


def test_python_is_unbuffered_where_its_output_is_read_and_nobody_chose_otherwise():
    off = [{"name": "PYTHONUNBUFFERED", "value": "0"}]
    results = (
        preview(job(annotations=METRICS)),
        preview(job(container(env=off), annotations=METRICS)),
        preview(job(annotations=METRICS), profile(env=off)),
        preview(with_options("path: /results/m.log")),
        preview(job()),
    )
    assert [each.env.get("PYTHONUNBUFFERED") for each in results] == ["1", "0", "0", None, None]


def test_shell_none_leaves_the_command_bare_and_needs_a_file_and_no_rule():
    none = {"annotations": {SHELL: "none"}}
    result = preview(with_options("path: /results/m.log", **none))
    assert (result.container["command"], "--unwrapped" in arguments(result)) == (["python", "fit.py"], True)
    assert "set metrics.path" in denial(with_options("", **none))
    assert "remove the rules" in denial(with_options(f"path: /results/m.log\n{RULES}", **none))


def test_each_pod_of_a_distributed_run_can_be_told_to_stop_and_none_stops_alone():
    run = manifest("kubeflow.org/v1", "PyTorchJob", "run", {"uid": "u", "annotations": METRICS | {OPTIONS: RULES}})
    masters = profile(primary={"podLabels": {"role": "master"}})
    master, worker = (
        preview(pod(metadata=owned_by(run) | {"labels": {"role": role}}), run, masters) for role in ("master", "worker")
    )
    ranks = preview(with_options(RULES, job_spec=RANKS))
    for result in (master, worker, ranks):
        settings = set(result.container["command"])
        assert ({"peers", "control=/var/lib/trialhook/control/stop"} <= settings, "watch" in settings) == (True, False)
    assert ("initContainers" in worker.spec, "--whole-run" in arguments(master)) == (False, True)
    assert "peers" not in preview(with_options(RULES, job_spec={"parallelism": 3})).container["command"]


def test_admission_warns_of_what_needs_a_controller_unless_one_runs(tmp_path):
    stuck = profile(stuck={"imagePull": "10m"})
    with api_server(tmp_path) as api:
        api.put(stuck)
        with serve(tmp_path, "--kubeconfig", api.kubeconfig) as server:
            verdict = server.admit(with_options(RULES, job_spec=RANKS))
            assert [each.partition(",")[0] for each in verdict.warnings] == ["no controller runs"] * 2
            assert (
                verdict.object["spec"]["template"]["metadata"]["annotations"]["trialhook.dev/stuck"]
                == '{"imagePull":600}'
            )
            api.put(
                manifest("apps/v1", "Deployment", "trialhook-controller", status={"availableReplicas": 1}), "trialhook"
            )
            assert server.admit(with_options(RULES, job_spec=RANKS)).warnings == []


def test_under_restricted_a_root_image_is_denied_also_where_the_pod_forbids_root_itself(tmp_path):
    restricted, non_root = profile(security={"level": "restricted"}), {"runAsNonRoot": True}
    with registry(tmp_path) as images:
        workload = job(container(image=images.push("root:1", entrypoint=["fit"])), securityContext=non_root)
        assert "it runs as root" in denial(workload, restricted, env=images.env)
    assert preview(job(securityContext=non_root), restricted).warnings == []  # a registry that fails stops nothing


@pytest.mark.parametrize(
    ("flags", "image"), [([], None), (["--image=a:1"], "a:1"), (["--image=a:1", "--collector-image=b:1"], "b:1")]
)
def test_preview_warns_while_the_collectors_image_is_the_placeholder(flags, image):
    result = trialhook("preview", "-", *flags, stdin=json.dumps(job(annotations=METRICS)))
    assert ("the collector's image is the placeholder" in result.stderr) is (image is None)
    assert f"image: {image or 'trialhook:'}" in result.stdout


@pytest.mark.parametrize("rule", ["patience: 2", "median: {minTrials: 3}, startEpoch: 2"])
def test_a_rule_is_refused_until_its_direction_is_certain(rule):
    def asking(options):
        return pod(annotations={"trialhook.dev/metrics": "score", "trialhook.dev/metrics-options": options})

    unsure = f"stopWhen: [{{name: score, {rule}}}]"
    assert "stopWhen[0]: the name 'score' does not say whether lower or higher is better; add `goal:" in denial(
        asking(unsure)
    )
    assert preview(asking(unsure + "\nobjective: {name: score, goal: maximize}")).spec["initContainers"]
    (collector,) = preview(asking(unsure.replace("score", "score, goal: minimize"))).spec["initContainers"]
    assert collector["args"][1].endswith('"goal":"minimize"}')
