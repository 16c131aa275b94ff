"""The logins of the user who runs `preview`: Docker's config file and its credential helpers."""

import os
from pathlib import Path

import orjson

from webhook.kube import Json
from webhook.registry import keyring, programs
from webhook.registry.keyring import Credential
from webhook.registry.programs import ProgramError
from webhook.registry.reference import DOCKER_HUB

_HUB_SERVER = "https://index.docker.io/v1/"  # what `docker login` files Docker Hub under
_TOKEN_USER = "<token>"  # a helper's way to say that the secret is an identity token


class DockerConfig:
    def __init__(self) -> None:
        self._path = Path(os.environ.get("DOCKER_CONFIG") or "~/.docker").expanduser() / "config.json"
        self._helper_answers: dict[str, Json] = {}  # a helper may prompt, so it is asked once
        self.source = "your Docker config"

    async def credentials(self, repository: str) -> list[Credential]:
        config = self._read()
        written = keyring.read_auths(config.get("auths"), self.source, identity_tokens=True)
        found = [each for each in keyring.select(written, repository) if each.basic or each.identity_token]

        host = repository.partition("/")[0]
        server = _HUB_SERVER if host == DOCKER_HUB else host
        helpers = config.get("credHelpers")
        helpers = helpers if isinstance(helpers, dict) else {}
        if helper := helpers.get(server, helpers.get(host, config.get("credsStore"))):
            program = f"docker-credential-{helper}"
            try:
                found.insert(0, await self._ask(program, server))
            except ProgramError as error:
                if not found:
                    raise ProgramError(f"{program} gave no login: {error}") from None
        return found

    def _read(self) -> Json:
        try:
            config = orjson.loads(self._path.read_bytes().strip() or b"{}")
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except (OSError, orjson.JSONDecodeError):
            config = None
        if not isinstance(config, dict):
            raise ProgramError(f"{self._path} cannot be read as a JSON object")
        return config

    async def _ask(self, program: str, server: str) -> Credential:
        if server not in self._helper_answers:
            self._helper_answers[server] = await programs.ask([program, "get"], server.encode(), {})
        username, secret = (self._helper_answers[server].get(key) for key in ("Username", "Secret"))
        if not isinstance(username, str) or not isinstance(secret, str) or not secret:
            raise ProgramError("it printed no Username and Secret")
        if username == _TOKEN_USER:
            return Credential(program, identity_token=secret)
        return Credential(program, username, secret)
