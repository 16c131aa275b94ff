import contextlib
import json
import re
import shutil
import socket
import ssl
import subprocess

import pytest

from tests.support import tls
from tests.support.cli import TRIALHOOK, environment, trialhook
from tests.support.objects import pod
from tests.support.server import review, serve
from tests.support.waiting import until


def presented(port, context=None):
    if not context:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    with (
        socket.create_connection(("127.0.0.1", port)) as raw,
        context.wrap_socket(raw, server_hostname="127.0.0.1") as peer,
    ):
        return peer.getpeercert(binary_form=True)


def certificate_in(folder):
    return ssl.PEM_cert_to_DER_cert((folder / "tls.crt").read_text())


def refusals(server):
    return [line for line in server.log() if line["event"] == "certificate not refreshed"]


def rsa_pair(folder):
    folder.mkdir()
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 9 -subj /CN=rsa -keyout tls.key -out tls.crt"
    subprocess.run(
        [*command.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=folder, check=True, capture_output=True
    )
    return folder


def test_a_changed_pair_is_picked_up_and_a_half_written_one_is_ignored(tmp_path):
    live, new = tmp_path / "live", rsa_pair(tmp_path / "new")  # of another key type, which OpenSSL keeps apart
    with serve(live) as server:
        old, expiry = certificate_in(live), server.metric("trialhook_certificate_expiry_timestamp_seconds")

        shutil.copy(new / "tls.crt", live)
        until(lambda: len(refusals(server)) == 1)
        assert presented(server.port) == old

        (live / "tls.key").unlink()
        until(lambda: any("cannot read" in line["cause"] for line in refusals(server)))
        assert presented(server.port) == old

        seen = len(refusals(server))
        (live / "tls.key").write_bytes((new / "tls.key").read_bytes()[:400])
        until(lambda: len(refusals(server)) > seen)
        assert presented(server.port) == old

        shutil.copy(new / "tls.key", live)
        until(lambda: presented(server.port) == certificate_in(new))
        assert server.admit(pod()).allowed
        assert server.metric("trialhook_certificate_expiry_timestamp_seconds") - expiry == pytest.approx(
            8 * 86400, abs=600
        )


def test_with_a_client_ca_only_its_clients_get_a_review_but_anyone_gets_the_probes(tmp_path):
    api_server, stranger = tls.self_signed(tmp_path / "api"), tls.self_signed(tmp_path / "stranger")
    with serve(tmp_path / "live", "--client-ca", api_server / "tls.crt") as server:

        def status(client):
            context = ssl.create_default_context(cafile=server.folder / "tls.crt")
            if client:
                context.load_cert_chain(client / "tls.crt", client / "tls.key")
            with contextlib.suppress(OSError):
                return server.request("POST", "/mutate", json.dumps(review(pod())), context)[0]

        assert status(api_server) == 200
        assert status(None) in (401, 403)
        assert status(stranger) is None
        assert [server.request("GET", path)[0] for path in ("/healthz", "/readyz", "/metrics")] == [200] * 3


def test_with_no_flags_it_makes_a_certificate_that_a_strict_client_accepts(tmp_path):
    log = tmp_path / "log"
    with log.open("w") as file:
        process = subprocess.Popen([TRIALHOOK, "serve", "--port=0"], stderr=file, env=environment(TMPDIR=tmp_path))
    try:
        port = until(lambda: re.search(r'"listening".*"port":(\d+)\D', log.read_text()), 60)[1]
        context = ssl.create_default_context(cafile=re.search(r'"ca":"(.*?)"', log.read_text())[1])
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        assert presented(int(port), context)
    finally:
        process.terminate()
        process.wait()
    assert list(tmp_path.iterdir()) == [log]


@pytest.mark.parametrize(
    ("spoilt", "message"),
    [("tls.key", "its own, unencrypted key"), ("client.crt", "--client-ca holds no PEM certificate")],
)
def test_a_bad_file_at_the_start_is_one_message(tmp_path, spoilt, message):
    tls.self_signed(tmp_path)
    shutil.copy(tmp_path / "tls.crt", tmp_path / "client.crt")
    shutil.copy(tls.self_signed(tmp_path / "other") / "tls.key", tmp_path / spoilt)
    result = trialhook("serve", "--port=0", "--cert-dir", tmp_path, "--client-ca", tmp_path / "client.crt")
    assert (result.returncode, message in result.stderr, "PRIVATE" in result.stderr) == (2, True, False)
