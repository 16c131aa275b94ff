"""Which profiles apply, in which order, and what their macros mean."""

import pytest

from tests.support import katib
from tests.support.objects import container, job, owned_by, pod, profile
from tests.support.previewing import once, preview

IN_RESEARCH = {"namespace": "research"}


def pool(name, namespace=None, **spec):
    return profile(name, namespace, nodeSelector={"pool": name}, **spec)


def variables(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


def test_the_namespace_beats_the_cluster_then_priority_then_the_first_name():
    ranked = [
        pool("z-urgent", "research", priority=1),
        pool("b-first", "research"),
        pool("c-second", "research"),
        pool("d-humble", "research", priority=-1),
        pool("own-namespace", "trialhook", priority=99),
        pool("a-no-namespace", priority=98),
    ]
    elsewhere = pool("a-elsewhere", "other", priority=100)
    for index, winner in enumerate(ranked):
        result = preview(job(metadata=IN_RESEARCH), elsewhere, *reversed(ranked[index:]))
        assert result.spec["nodeSelector"] == winner["spec"]["nodeSelector"]


def test_maps_merge_by_key_and_named_things_by_name():
    def sample(name, shared, own):
        return profile(
            name,
            labels={"shared": shared, own: "x"},
            env=variables(SHARED=shared, **{own: "x"}),
            volumes=[{"name": "shared", "secret": {"secretName": shared}}, {"name": own, "emptyDir": {}}],
            volumeMounts=[{"name": own, "mountPath": "/shared"}],
            tolerations=[{"key": "shared"}, {"key": own}],
            image={"pullSecrets": ["shared", own]},
        )

    result = preview(job(), sample("b", "second", "two"), sample("a", "first", "one"))
    for merged in (result.pod["metadata"]["labels"], result.object["metadata"]["labels"]):
        assert merged == {"trialhook.dev/trial": "fit", "shared": "first", "one": "x", "two": "x"}
    assert result.container["env"][-3:] == variables(SHARED="first", one="x", two="x")
    assert [volume.get("secret") for volume in result.spec["volumes"]] == [{"secretName": "first"}, None, None, None]
    assert result.container["volumeMounts"][:-1] == [{"name": "one", "mountPath": "/shared"}]
    assert [toleration["key"] for toleration in result.spec["tolerations"]] == ["shared", "one", "two"]
    assert [entry["name"] for entry in result.spec["imagePullSecrets"]] == ["shared", "one", "two"]


def test_sources_of_variables_are_ordered_so_that_the_later_rightly_wins():
    def sources(*names):
        return [{"secretRef": {"name": name}} for name in names]

    profiles = profile("a", envFrom=sources("high-1", "high-2")), profile("b", envFrom=sources("low", "high-1", "mine"))
    result = preview(job(container(envFrom=sources("mine"))), *profiles)
    assert result.container["envFrom"] == sources("low", "high-1", "high-2", "mine")


def test_wandb_s3_code_and_lists_come_whole_from_one_profile():
    first = profile(
        "a", wandb={"project": "a"}, s3={"region": "a"}, code={"claimName": "a"}, command={"default": ["a"]}
    )
    second = profile(
        "b",
        wandb={"entity": "b"},
        s3={"secretName": "b"},
        code={"claimName": "b", "subPath": "b"},
        command={"default": ["b", "b"]},
    )
    workload = job(container(command=None))
    assert preview(workload, first, second).object == preview(workload, first).object


def test_precedence_holds_between_a_block_and_a_variable_of_the_same_name():
    for block_first, region in ((True, "block"), (False, "variable")):
        block = profile("block", priority=int(block_first), s3={"region": "block"})
        variable = profile("a-variable", env=variables(AWS_REGION="variable"))
        assert preview(job(), block, variable).env["AWS_REGION"] == region


def test_the_strictest_security_level_wins_whatever_the_precedence():
    strict = profile("site", security={"level": "restricted", "runAsUser": 1})
    result = preview(job(), strict, profile("team", "default", security={"level": "none", "runAsUser": 2}))
    assert (result.container["securityContext"]["runAsNonRoot"], result.spec["securityContext"]) == (
        True,
        {"runAsUser": 2},
    )


def test_an_annotations_metric_names_replace_the_profiles_and_keep_the_rest():
    metrics = {"names": ["loss"], "path": "/results/out.jsonl", "format": "json"}
    spec = preview(job(annotations={"trialhook.dev/metrics": "f1"}), profile(metrics=metrics)).spec
    (collector,) = (each for each in spec["initContainers"] if each["name"] == "trialhook-collector")
    assert {"--metrics=f1", "--format=json"} <= set(collector["args"])


def test_patterns_are_not_switched_off_by_a_lesser_profiles_format():
    profiles = (
        profile("a", metrics={"names": ["a"], "patterns": ["(a):(.+)"]}),
        profile("b", metrics={"format": "json"}),
    )
    (collector,) = preview(job(), *profiles).spec["initContainers"]
    assert collector["args"] == ["--metrics=a", "--pattern=(a):(.+)"]


def test_one_profile_can_name_the_mlflow_server_and_another_the_experiment():
    site = profile("site", metrics={"names": ["loss"], "mlflow": {"uri": "http://mlflow.invalid"}})
    team = profile("team", "default", metrics={"mlflow": {"experiment": "${namespace}"}})
    (collector,) = preview(job(), site, team).spec["initContainers"]
    assert collector["env"][-2:] == variables(
        TRIALHOOK_MLFLOW_URI="http://mlflow.invalid", TRIALHOOK_MLFLOW_EXPERIMENT="default"
    )


def test_profiles_with_no_name_do_not_replace_each_other():
    nameless = [profile(nodeSelector={key: "x"}) | {"metadata": {}} for key in "ab"]
    assert preview(job(), *nameless).spec["nodeSelector"] == {"a": "x", "b": "x"}


def test_a_katib_trial_gets_the_defaults_but_keeps_its_collector_and_is_not_hardened():
    trial = katib.trial()
    default = profile(env=variables(A="${experiment}/${trial}"), metrics={"names": ["loss"]})
    result = preview(pod(metadata=owned_by(trial)), trial, katib.suggestion(), katib.config(), default)
    assert result.env["A"] == "tune/tune-a1"
    assert [each["name"] for each in result.spec["containers"]] == ["train", "metrics-logger-and-collector"]
    assert ("initContainers" in result.spec, "securityContext" in result.container) == (False, False)


@pytest.mark.parametrize(("labels", "selected"), [({"team": "vision"}, True), ({"team": "speech"}, False), ({}, False)])
def test_a_selector_picks_by_the_pods_labels(labels, selected):
    result = preview(job(labels=labels), pool("vision", selector={"matchLabels": {"team": "vision"}}))
    assert ("nodeSelector" in result.spec) is selected


def test_a_selector_sees_the_labels_that_we_add():
    by_name = profile("a", selector={"matchLabels": {"trialhook.dev/trial": "fit"}}, labels={"team": "vision"})
    by_team = pool("vision", selector={"matchLabels": {"team": "vision"}})
    teamless = pool("a-teamless", selector={"matchExpressions": [{"key": "team", "operator": "DoesNotExist"}]})
    assert preview(job(), by_name, by_team, teamless).spec["nodeSelector"] == {"pool": "vision"}


def test_macros_expand_and_nothing_else_does():
    text = "${trial} ${experiment} ${namespace} ${image} ${user} ${HOME} $trial ${ trial } {0} %s"
    expected = "fit fit research registry.invalid/fit:3 preview ${HOME} $trial ${ trial } {0} %s"
    default = profile(
        annotations={"a": text}, env=variables(A=text), wandb={"project": text}, command={"default": [text]}
    )
    result = preview(
        job(container(command=None), metadata=IN_RESEARCH), default, env={"HOME": "/leak", "trial": "leak"}
    )
    assert result.pod["metadata"]["annotations"]["a"] == result.container["command"][0] == expected
    assert result.env["A"] == result.env["WANDB_PROJECT"] == expected


def test_what_a_macro_brings_in_is_not_expanded_again_by_us_or_the_kubelet():
    default = profile(annotations={"a": "${image}"}, env=variables(A="${image}"))
    result = preview(job(container(image="${trial}$(SECRET)")), default)
    assert (result.pod["metadata"]["annotations"]["a"], result.env["A"]) == ("${trial}$(SECRET)", "$${trial}$$(SECRET)")


def test_the_experiment_may_come_from_a_profiles_label():
    default = profile(labels={"trialhook.dev/experiment": "${namespace}"}, env=variables(A="${experiment}"))
    assert preview(job(metadata=IN_RESEARCH), default).env["A"] == "research"
    assert preview(job(labels={"trialhook.dev/experiment": "mine"}), default).env["A"] == "mine"


def test_labels_are_made_safe_and_long_ones_do_not_collide():
    default = profile(labels={"run": "${image} as ${trial}"})
    short, *long = (
        preview(job(name=name), default).pod["metadata"]["labels"]["run"]
        for name in ("a", "a" * 60 + "1", "a" * 60 + "2")
    )
    assert short == "registry.invalid-fit-3-as-a"
    assert [len(label) for label in set(long)] == [63, 63]


def test_explain_names_the_profile_behind_each_change_and_each_default_left_out():
    workload = job(container(resources={"limits": {"cpu": 1}}), nodeSelector={"disk": "mine"})
    first = profile("a", nodeSelector={"pool": "a", "disk": "ssd"}, resources={"requests": {"cpu": 2}})
    explained = " ".join(once(workload, first, pool("b"), flags=["--explain"]).stderr.split())
    for entry in (
        "changed: the default node selector (from TrialProfile a) spec.template.spec.nodeSelector[pool]",
        "left out: the workload sets it (from TrialProfile a) spec.template.spec.nodeSelector[disk]",
        "left out: the workload's limit is also its request (from TrialProfile a) spec.template.spec.containers[0]",
        "left out: TrialProfile a takes precedence (from TrialProfile b) nodeSelector[pool]",
    ):
        assert entry in explained


@pytest.mark.parametrize(
    ("block", "name", "value"),
    [
        ({"resourceEnv": True}, "TRIAL_GPUS", "4"),
        ({"wandb": {}}, "WANDB_RUN_GROUP", "fit"),
        ({"wandb": {}}, "WANDB_NAME", "fit"),
    ],
)
def test_a_derived_variable_and_an_explicit_one_go_by_their_profiles_precedence(block, name, value):
    workload = job(container(resources={"limits": {"nvidia.com/gpu": 4}}))
    explicit = {"env": variables(**{name: "0"})}
    assert preview(workload, profile("site", **explicit), profile("team", "default", **block)).env[name] == value
    assert preview(workload, profile("site", **block), profile("team", "default", **explicit)).env[name] == "0"
    assert preview(workload, profile(**block, **explicit)).env[name] == "0"
