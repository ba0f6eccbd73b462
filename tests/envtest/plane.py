"""Starts the `etcd` and `kube-apiserver` of $KUBEBUILDER_ASSETS as controller-runtime's envtest does."""

import contextlib
import os
import socket
import ssl
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path

HOST = "127.0.0.1"
PATIENCE_SECONDS = 180


@dataclass(frozen=True)
class Identity:
    certificate: Path
    key: Path


def certify(folder: Path, name: str, subject: str, issuer: Identity | None = None, *extensions: str) -> Identity:
    """Makes a P-256 key and a certificate for a week. One with no issuer is an authority."""
    identity = Identity(folder / f"{name}.crt", folder / f"{name}.key")
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    command += ["-days", "7", "-subj", subject, "-keyout", str(identity.key), "-out", str(identity.certificate)]
    if issuer:
        command += ["-CA", str(issuer.certificate), "-CAkey", str(issuer.key)]
        extensions += ("basicConstraints=critical,CA:FALSE", "keyUsage=critical,digitalSignature,keyEncipherment")
    else:
        extensions += ("keyUsage=critical,digitalSignature,keyCertSign",)
    for extension in extensions:
        command += ["-addext", extension]
    subprocess.run(command, check=True, capture_output=True)
    return identity


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.socket()) for _ in range(count)]
        for sock in held:
            sock.bind((HOST, 0))
        return [sock.getsockname()[1] for sock in held]


class Plane:
    """The two servers and their files, which last as long as `stack`."""

    def __init__(self, stack: contextlib.ExitStack) -> None:
        self.stack = stack
        self.assets = Path(os.environ["KUBEBUILDER_ASSETS"])
        self.work = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="envtest-")))
        self.etcd_port, self.peer_port, self.port = free_ports(3)
        self.authority = certify(self.work, "serving-ca", "/O=envtest/CN=envtest-environment")
        self.client_authority = certify(self.work, "client-cert-auth-ca", "/O=envtest/CN=envtest-environment")

    def serving_identity(self, name: str) -> Identity:
        names = f"subjectAltName=DNS:localhost,IP:{HOST}"
        return certify(self.work, name, "/O=envtest/CN=localhost", self.authority, names, "extendedKeyUsage=serverAuth")

    def anonymous(self) -> ssl.SSLContext:
        return ssl.create_default_context(cafile=self.authority.certificate)

    def add_user(self, name: str, *groups: str, issuer: Identity | None = None) -> ssl.SSLContext:
        subject = "".join(f"/O={group}" for group in groups) + f"/CN={name}"
        issuer = issuer or self.client_authority
        identity = certify(self.work, f"user-{name}", subject, issuer, "extendedKeyUsage=clientAuth")
        context = self.anonymous()
        context.load_cert_chain(identity.certificate, identity.key)
        return context

    def connect(self, user: ssl.SSLContext) -> HTTPSConnection:
        return HTTPSConnection(HOST, self.port, context=user, timeout=60)

    def start(self) -> None:
        etcd = f"http://{HOST}:{self.etcd_port}"
        flags = [f"--advertise-client-urls={etcd}", f"--data-dir={self.work}/etcd", f"--listen-client-urls={etcd}"]
        flags.append(f"--listen-peer-urls=http://{HOST}:{self.peer_port}")
        flags += ["--unsafe-no-fsync=true"] if self.has_flag("etcd", "unsafe-no-fsync") else []
        self.serve("etcd", flags, lambda: HTTPConnection(HOST, self.etcd_port, timeout=5), "/health")

        self.serving_identity("apiserver")
        signer = certify(self.work, "sa-signer", "/O=envtest/CN=envtest-environment")
        flags = [
            # envtest leaves this one to the default route, which an isolated machine lacks.
            f"--advertise-address={HOST}",
            "--allow-privileged=true",
            "--authorization-mode=RBAC",
            f"--bind-address={HOST}",
            f"--cert-dir={self.work}",
            f"--client-ca-file={self.client_authority.certificate}",
            "--disable-admission-plugins=ServiceAccount",
            f"--etcd-servers={etcd}",
            f"--secure-port={self.port}",
            f"--service-account-issuer=https://{HOST}:{self.port}/",
            f"--service-account-key-file={signer.certificate}",
            f"--service-account-signing-key-file={signer.key}",
            "--service-cluster-ip-range=10.0.0.0/24",
        ]
        flags += ["--insecure-port=0"] if self.has_flag("kube-apiserver", "insecure-port") else []
        self.serve("kube-apiserver", flags, lambda: self.connect(self.anonymous()), "/healthz")

    def has_flag(self, program: str, flag: str) -> bool:
        usage = subprocess.run([self.assets / program, "--help"], check=True, capture_output=True, text=True)
        return any(line.split()[:1] == [f"--{flag}"] for line in (usage.stdout + usage.stderr).splitlines())

    def serve(self, program: str, flags: list[str], connect: Callable[[], HTTPConnection], health: str) -> None:
        log = self.work / f"{program}.log"
        with open(log, "w") as output:
            process = subprocess.Popen([self.assets / program, *flags], stdout=output, stderr=output)
        self.stack.callback(process.wait)
        self.stack.callback(process.kill)
        for _ in attempts(PATIENCE_SECONDS):
            with contextlib.suppress(OSError, HTTPException), contextlib.closing(connect()) as connection:
                connection.request("GET", health)
                if connection.getresponse().status == 200:
                    return
            if process.poll() is not None:
                break
        sys.exit(f"{program} did not start:\n{log.read_text()[-2000:]}")


def attempts(seconds: float) -> Iterator[None]:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        yield
        time.sleep(0.1)
