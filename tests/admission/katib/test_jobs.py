"""A Katib Trial's Job. As under Katib's own injector, only its Pods get the collector."""

import pytest

from tests.support import katib
from tests.support.objects import container, job, limit_range, owned_by, pod, pod_from, profile
from tests.support.previewing import denial, preview
from tests.support.registry import mirrored_fit_image

RUNS_AS_ROOT = container(name="mine", securityContext={"runAsUser": 0, "allowPrivilegeEscalation": True})
CUSTOM = {"collector": {"kind": "Custom", "customCollector": RUNS_AS_ROOT}}
CHECKPOINTS = [{"name": "suggestion_trial_dir", "value": "/checkpoints"}]


def cluster(trial, *others):
    suggestion = katib.suggestion()
    suggestion["spec"]["algorithm"]["algorithmSettings"] = CHECKPOINTS
    return trial, suggestion, katib.config(), *others


def test_the_template_has_nothing_that_a_queue_would_count_or_katibs_injector_would_add_again():
    trial, trainer = katib.trial(), container(resources={"requests": {"cpu": "1", "memory": "1Gi"}})
    written = job(trainer, metadata=owned_by(trial), annotations={"trialhook.dev/shell": "injected"})
    result = preview(written, *cluster(trial))
    assert "KATIB_TRIAL_NAME" in result.env
    del result.container["env"]
    assert result.spec == written["spec"]["template"]["spec"]


@pytest.mark.parametrize(
    ("trial", "others"),
    [
        (katib.trial(), []),
        (katib.trial(), [profile(command={"shell": "injected", "argv": "exact"}, security={"level": "hardened"})]),
        (katib.trial(), [profile(security={"level": "restricted", "runAsUser": 7})]),
        (katib.trial(), [profile(security={"level": "restricted"})]),
        (katib.trial(), [profile(threads=True, resources={"limits": {"cpu": "2", "memory": "1Gi"}})]),
        (katib.trial(), [limit_range(max={"cpu": "200m"})]),
        (
            katib.trial(metricsCollector=CUSTOM),
            [profile(security={"level": "restricted", "runAsUser": 7, "override": True})],
        ),
    ],
)
def test_its_pod_gets_all_that_a_trials_own_pod_does(trial, others, tmp_path):
    trainer, objects = container(command=None), cluster(trial, *others)
    with mirrored_fit_image(tmp_path) as registries:
        flags = ["--registries", registries]
        stored = preview(job(trainer, metadata=owned_by(trial)), *objects, flags=flags).object
        of_job = preview(pod_from(stored), stored, *objects, flags=flags)
        alone = preview(pod(trainer, metadata=owned_by(trial)), *objects, flags=flags)
    del of_job.container["env"], alone.container["env"]  # their run ids differ
    assert (of_job.spec, len(of_job.spec["containers"])) == (alone.spec, 2)


def test_a_fault_that_awaits_its_pods_shows_when_the_job_is_created():
    trial = katib.trial()
    twins = job(container(), container(name=katib.COLLECTOR), metadata=owned_by(trial))
    assert "rename one of them" in denial(twins, *cluster(trial))
    [warning] = preview(job(metadata=owned_by(trial), hostPID=True), *cluster(trial)).warnings
    assert "remove hostPID" in warning


def test_a_pod_with_no_room_for_the_collector_does_not_train_without_it():
    trial = katib.trial()
    stored = preview(job(metadata=owned_by(trial)), *cluster(trial)).object
    assert "leaves no room" in denial(pod_from(stored), stored, *cluster(trial, limit_range(max={"cpu": "5m"})))
