"""A stand-in for the API server, with only the certificate's Secret and the registration."""

import asyncio
import base64
import copy
import random

import jsonpatch

from webhook.admission.certificates.shared import REGISTRATION, bundle_of, secret_path
from webhook.kube.client.api import APPLY, MERGE_PATCH, ApiError

HOST, SECRET = "trialhook.ops.svc", secret_path("ops")


class Store:
    """An API server that holds the two objects, refuses stale writes, and lets other callers in at random."""

    def __init__(self, seed=0):
        self.random, self.writes = random.Random(seed), 0
        entries = [{"clientConfig": {"service": {"namespace": "ops"}}} for _ in range(2)]
        self.objects = {REGISTRATION: {"metadata": {"resourceVersion": "0"}, "webhooks": entries}}

    async def get(self, path):
        await self._dawdle()
        return copy.deepcopy(self.objects.get(path))

    async def request(self, _method, path, body, content_type, query=None):
        await self._dawdle()
        old = self.objects.get(path)
        if content_type == APPLY:
            new, is_stale = body, old is not None
        elif old is None:
            raise ApiError(404, "not found")
        else:
            new = old | body if content_type == MERGE_PATCH else jsonpatch.apply_patch(old, body)
            is_stale = new["metadata"]["resourceVersion"] != old["metadata"]["resourceVersion"]
        if is_stale:
            raise ApiError(409, "conflict")
        self.writes += 1
        self.objects[path] = new | {"metadata": {"resourceVersion": str(self.writes)}}

    async def _dawdle(self):
        for _ in range(self.random.randrange(4)):
            await asyncio.sleep(0)

    def plant(self, pair):
        files = {"tls.crt": pair.chain, "tls.key": pair.key, "ca.crt": pair.ca}
        data = {name: base64.b64encode(content).decode() for name, content in files.items()}
        self.objects[SECRET] = {"metadata": {"resourceVersion": "planted"}, "data": data}

    def bundles(self):
        return [bundle_of(entry) for entry in self.objects[REGISTRATION]["webhooks"]]
