"""Asking the API server who may do what."""

import asyncio
from collections.abc import Iterable
from typing import NamedTuple

from webhook.errors import Failure, first_few
from webhook.kube import Json
from webhook.kube.client.api import Api
from webhook.operations.cluster import objects
from webhook.operations.manifests import NAME

_MAX_NAMED = 4  # in one message


class Right(NamedTuple):
    """One thing that RBAC can allow. An empty namespace or name means every one."""

    verb: str
    group: str
    resource: str
    namespace: str = ""
    name: str = ""

    def __str__(self) -> str:
        what = ".".join(filter(None, (self.resource, self.group))) + (f"/{self.name}" if self.name else "")
        return f"{self.verb} {what}" + (f" in {self.namespace}" if self.namespace else "")


def needed_to(obj: Json, *verbs: str) -> list[Right]:
    """Return the rights to do each of `verbs` to `obj`."""
    group, metadata = obj["apiVersion"].rpartition("/")[0], obj["metadata"]
    return [Right(verb, group, objects.plural(obj), metadata.get("namespace", ""), metadata["name"]) for verb in verbs]


def granted_by(role: Json) -> list[Right]:
    """Return every right in a Role or ClusterRole."""
    return [
        Right(verb, group, resource, role["metadata"].get("namespace", ""), name)
        for rule in role.get("rules", [])
        for group in rule["apiGroups"]
        for resource in rule["resources"]
        for name in rule.get("resourceNames", [""])
        for verb in rule["verbs"]
    ]


async def require(api: Api, wanted: Iterable[Right]) -> None:
    """Raise Failure if the user lacks one of these rights, so that a command stops before its first change."""
    if lacking := await _denied(api, wanted, "SelfSubjectAccessReview", {}):
        raise Failure(f"you may not {summary(lacking)}; nothing was changed. Use the --context of a cluster admin")


async def missing_from_account(api: Api, home: str, wanted: Iterable[Right], name: str = NAME) -> list[Right]:
    """Return those of `wanted` that our service account `name`, by default the webhook's, does not have."""
    groups = ["system:serviceaccounts", f"system:serviceaccounts:{home}", "system:authenticated"]
    account = {"user": f"system:serviceaccount:{home}:{name}", "groups": groups}
    return await _denied(api, wanted, "SubjectAccessReview", account)


def summary(rights: list[Right]) -> str:
    """Return the first few rights in words, with a count of the rest."""
    return first_few(rights, _MAX_NAMED)


async def _denied(api: Api, wanted: Iterable[Right], kind: str, subject: Json) -> list[Right]:
    """Ask about each right with an access review of this kind, and return those that are denied."""
    review = objects.reference("authorization.k8s.io/v1", kind)
    concurrency_limit = asyncio.Semaphore(8)

    async def is_allowed(right: Right) -> bool:
        resource, _, subresource = right.resource.partition("/")
        attributes = right._asdict() | {"resource": resource, "subresource": subresource}
        body = review | {"spec": {"resourceAttributes": attributes, **subject}}
        async with concurrency_limit:
            return bool((await api.request("POST", objects.path(review), body))["status"]["allowed"])

    rights = list(dict.fromkeys(wanted))
    answers = await asyncio.gather(*map(is_allowed, rights))
    return [right for right, allowed in zip(rights, answers, strict=True) if not allowed]
