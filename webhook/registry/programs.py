"""Runs a program that hands out credentials."""

import asyncio
import contextlib
import os
import signal
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Mapping, Sequence

import orjson

from webhook.kube import Json

_MAX_SECONDS = 60  # the kubelet's limit
_MAX_OUTPUT = 1 << 20


class ProgramError(Exception):
    """Why a program gave no credentials. It never quotes the program, whose output may hold some."""


async def ask(command: Sequence[str], question: bytes, env: Mapping[str, str]) -> Json:
    """The JSON object that `command` prints when given `question`."""
    try:
        process = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env={**os.environ, **env}, start_new_session=True
        )
    except (OSError, ValueError) as error:
        raise ProgramError(f"it cannot be run: {getattr(error, 'strerror', error)}") from None
    try:
        async with asyncio.timeout(_MAX_SECONDS):
            output = await _converse(process, question)
    except BaseException as error:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # its children too: one of them may be what hangs
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(process.communicate(), 1)
        if isinstance(error, TimeoutError):
            raise ProgramError("it did not answer in time") from None
        raise
    if process.returncode:
        raise ProgramError(f"it exited with {process.returncode}")
    with contextlib.suppress(orjson.JSONDecodeError):
        if isinstance(answer := orjson.loads(output), dict):
            return answer
    raise ProgramError("it did not print a JSON object")


async def _converse(process: asyncio.subprocess.Process, question: bytes) -> bytes:
    assert process.stdin
    assert process.stdout
    with contextlib.suppress(OSError, RuntimeError):  # it may have ended without reading; uvloop raises the latter
        process.stdin.write(question)
        process.stdin.close()
    try:
        await process.stdout.readexactly(_MAX_OUTPUT + 1)
    except asyncio.IncompleteReadError as ended:
        await process.wait()
        return ended.partial
    raise ProgramError("it printed too much")
