import os
import re
import subprocess
import sys

import pytest
import typer

from sewerlens import AccessError, Client, Tls
from sewerlens.cli.app import app
from sewerlens.core.errors import UsageError
from support.commands import ROOT, json_lines, sewerlens
from support.pictures import jpeg
from support.servers import FlaggedServer, make_certificate, refusal

KEY = "s3cret"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    for name, signer in [("ca", None), ("other", None), ("server", "ca"), ("client", "ca")]:
        make_certificate(folder, name, signer)
    (folder / "a.jpg").write_bytes(jpeg())
    return folder


@pytest.fixture(scope="module")
def guarded(repository, files):
    """A server that wants a key and a client certificate."""
    with FlaggedServer(
        repository,
        f"--grpc-restricted-protocol=inference,model-config,statistics:key={KEY}",
        "--grpc-use-ssl-mutual=true",
        f"--grpc-root-cert={files / 'ca.crt'}",
        f"--grpc-server-cert={files / 'server.crt'}",
        f"--grpc-server-key={files / 'server.key'}",
    ) as server:
        yield server.address


def tls(files, ca="ca", name="client", **more):
    return Tls(files / f"{ca}.crt", files / f"{name}.crt", files / f"{name}.key", **more)


def test_the_key_and_certificate_let_a_client_in(guarded, files):
    with Client(guarded, key=f"{KEY}\n", tls=tls(files, server_name="sewerlens.test")) as client:
        assert client.detect(jpeg()).labels[0] in client.manifest.labels


@pytest.mark.parametrize(
    ("key", "changes", "message"),
    [
        (None, {}, "wants an access key"),
        ("wrong", {}, "refused the access key"),
        (KEY, {"ca": "other"}, "CERTIFICATE_VERIFY_FAILED"),
        (KEY, {"server_name": "elsewhere.test"}, "TLS with"),
    ],
)
def test_a_refusal_is_named_and_not_retried(guarded, files, monkeypatch, key, changes, message):
    with Client(guarded, key=key, tls=tls(files, **changes)) as client:
        monkeypatch.setattr(client.caller._closed, "wait", lambda pause: pytest.fail("retried"))
        with pytest.raises(AccessError, match=message):
            client.detect(jpeg())


@pytest.mark.parametrize("encrypted", [False, True])
def test_a_client_without_a_certificate_is_kept_out(guarded, files, encrypted):
    settings = Tls(files / "ca.crt") if encrypted else None
    assert re.search("(?i)TLS|certificate", refusal(guarded, key=KEY, tls=settings))


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["gone.crt"], "gone.crt: no such file"),
        (["a.jpg"], "not a PEM certificate"),
        (["ca.crt", "client.crt"], "needs both"),
        (["ca.crt", "client.crt", "server.key"], "certificate and its plain key"),
    ],
)
def test_wrong_files_are_named_before_any_call(files, names, message):
    with pytest.raises(UsageError, match=message):
        Client(tls=Tls(*(files / name for name in names)))


def test_the_command_line_takes_a_key_file_and_certificates(guarded, files):
    (files / "key.txt").write_text(f"{KEY}\r\n", encoding="utf-16")
    flags = f"--server {guarded} --tls-ca ca.crt --tls-cert client.crt --tls-key client.key".split()
    done = sewerlens("detect", "a.jpg", "--json", "--key-file", "key.txt", *flags, cwd=files)
    assert json_lines(done.stdout)[0]["detections"]
    done = sewerlens("health", *flags, cwd=files, env=os.environ | {"SEWERLENS_KEY": KEY})
    assert (done.returncode, done.stdout.split()[:2]) == (0, ["sewer_defects", "answers,"])
    done = sewerlens("health", *flags, cwd=files)
    assert (done.returncode, done.stderr) == (1, f"{guarded} wants an access key\n")


def test_every_command_with_a_server_has_the_options():
    commands = typer.main.get_command(app).commands.values()
    flags = [{flag for one in command.params for flag in one.opts} for command in commands]
    with_server = [one for one in flags if "--server" in one]
    assert len(with_server) >= 5
    assert all({"--key-file", "--tls", "--tls-cert"} <= one for one in with_server)


@pytest.mark.parametrize("name", ["tritonclient", "grpcio", "asyncio"])
def test_the_stand_alone_clients_take_them_too(guarded, files, name):
    def run(key):
        settings = {
            "KEY": key,
            "TLS_CA": "ca.crt",
            "TLS_CERT": "client.crt",
            "TLS_KEY": "client.key",
        }
        environment = os.environ | {f"SEWERLENS_{part}": text for part, text in settings.items()}
        command = [sys.executable, ROOT / f"clients/{name}_example.py", guarded, "a.jpg"]
        done = subprocess.run(command, cwd=files, env=environment, capture_output=True, timeout=120)
        return json_lines(done.stdout)[0]

    assert run(KEY)["detections"]
    assert "restricted" in run("wrong")["error"]
