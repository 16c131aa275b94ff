"""Asking the API server who may do what."""

import asyncio
from collections.abc import Iterable
from typing import NamedTuple

from webhook.errors import Failure
from webhook.kube import Json
from webhook.kube.client.api import Api
from webhook.operations import objects
from webhook.operations.manifests import NAME

_SHOWN = 4


class Right(NamedTuple):
    verb: str
    group: str
    resource: str
    namespace: str = ""
    name: str = ""

    def __str__(self) -> str:
        what = ".".join(filter(None, (self.resource, self.group))) + (f"/{self.name}" if self.name else "")
        return f"{self.verb} {what}" + (f" in {self.namespace}" if self.namespace else "")


def on(obj: Json, *verbs: str) -> list[Right]:
    """The rights to do each of `verbs` to `obj`."""
    group, metadata = obj["apiVersion"].rpartition("/")[0], obj["metadata"]
    return [Right(verb, group, objects.plural(obj), metadata.get("namespace", ""), metadata["name"]) for verb in verbs]


def granted_by(role: Json) -> list[Right]:
    """Every right in a Role or ClusterRole."""
    return [
        Right(verb, group, resource, role["metadata"].get("namespace", ""), name)
        for rule in role.get("rules", [])
        for group in rule["apiGroups"]
        for resource in rule["resources"]
        for name in rule.get("resourceNames", [""])
        for verb in rule["verbs"]
    ]


async def require(api: Api, wanted: Iterable[Right]) -> None:
    """Stop before the first change, rather than halfway, if the user lacks a right."""
    if lacking := await _lacking(api, wanted, "SelfSubjectAccessReview", {}):
        raise Failure(f"you may not {summary(lacking)}; nothing was changed. Use the --context of a cluster admin")


async def account_lacks(api: Api, namespace: str, wanted: Iterable[Right], name: str = NAME) -> list[Right]:
    """Those of `wanted` that the webhook's service account, in `namespace`, does not have."""
    groups = ["system:serviceaccounts", f"system:serviceaccounts:{namespace}", "system:authenticated"]
    account = {"user": f"system:serviceaccount:{namespace}:{name}", "groups": groups}
    return await _lacking(api, wanted, "SubjectAccessReview", account)


def summary(rights: list[Right]) -> str:
    """The first few rights in words, and a count of the rest."""
    return ", ".join(map(str, rights[:_SHOWN])) + (f" and {len(rights) - _SHOWN} more" if rights[_SHOWN:] else "")


async def _lacking(api: Api, wanted: Iterable[Right], kind: str, subject: Json) -> list[Right]:
    review = objects.reference("authorization.k8s.io/v1", kind)
    few_at_once = asyncio.Semaphore(8)

    async def is_allowed(right: Right) -> bool:
        resource, _, subresource = right.resource.partition("/")
        attributes = right._asdict() | {"resource": resource, "subresource": subresource}
        body = review | {"spec": {"resourceAttributes": attributes, **subject}}
        async with few_at_once:
            return bool((await api.request("POST", objects.path(review), body))["status"]["allowed"])

    rights = list(dict.fromkeys(wanted))
    answers = await asyncio.gather(*map(is_allowed, rights))
    return [right for right, allowed in zip(rights, answers, strict=True) if not allowed]
