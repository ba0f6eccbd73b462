"""A webhook that answers with any bytes, and the configurations that send requests to it."""

import base64
import contextlib
import json
import socket
import socketserver
import ssl
import threading
from collections.abc import Callable, Iterator

from plane import HOST, Identity
from transcript import Client
from webhook import Json

CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1"
# Makes the bytes of an answer from the review and the request's target.
Script = Callable[[Json, str], bytes]


def http(body: str, code: int = 200, **headers: str) -> bytes:
    headers = {"Content_Type": "application/json", "Content_Length": str(len(body)), "Connection": "close"} | headers
    head = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items() if value)
    return f"HTTP/1.1 {code} Scripted\r\n{head}\r\n{body}".encode()


def answered(review: Json, **response: Json) -> str:
    response = {"uid": review["request"]["uid"], "allowed": True} | response
    return json.dumps(
        {"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response}, separators=(",", ":")
    )


def patched(review: Json, *operations: Json) -> bytes:
    patch = base64.b64encode(json.dumps(operations).encode()).decode()
    return http(answered(review, patchType="JSONPatch", patch=patch))


def bundle(identity: Identity) -> str:
    return base64.b64encode(identity.certificate.read_bytes()).decode()


class Scripted(socketserver.ThreadingTCPServer):
    """Serves until the program ends. Without an identity, it answers a handshake with `greeting`."""

    daemon_threads = True

    def __init__(self, identity: Identity | None, greeting: bytes = b"") -> None:
        super().__init__((HOST, 0), socketserver.BaseRequestHandler)
        self.url, self.greeting = f"https://{HOST}:{self.server_address[1]}", greeting
        self.script: Script = lambda review, _: http(answered(review))
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER) if identity else None
        if self.context and identity:
            self.context.load_cert_chain(identity.certificate, identity.key)
        threading.Thread(target=self.serve_forever, args=[3600], daemon=True).start()

    def finish_request(self, request: Json, client_address: Json) -> None:
        with contextlib.suppress(OSError):
            if self.context:
                self.answer(self.context.wrap_socket(request.dup(), server_side=True))
            else:
                request.recv(1 << 16)
                request.sendall(self.greeting)
            # A socket that is closed with unread bytes is reset.
            request.shutdown(socket.SHUT_WR)
            while request.recv(1 << 16):
                pass

    def answer(self, stream: ssl.SSLSocket) -> None:
        with stream, stream.makefile("rb") as reader:
            head = list(iter(lambda: reader.readline().decode().strip(), ""))
            for line in head:
                if line.lower().startswith("content-length:"):
                    review = json.loads(reader.read(int(line.partition(":")[2])))
                    stream.sendall(self.script(review, head[0].split()[1]))


def hook(name: str, url: str, authority: str, rule: Json, **more: Json) -> Json:
    """A webhook for the objects whose label `hook` has the first word of its name."""
    return {
        "name": f"{name}.example.com",
        "clientConfig": {"url": f"{url}/{name}", "caBundle": authority},
        "objectSelector": {"matchLabels": {"hook": name.partition(".")[0]}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["*"]} | rule],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    } | more


@contextlib.contextmanager
def configured(admin: Client, sort: str, hooks: list[Json]) -> Iterator[None]:
    """Registers webhooks, with one more whose failure shows that the real server has taken them in."""
    path, accounts = f"{CONFIGURATIONS}/{sort}webhookconfigurations", "/api/v1/namespaces/default/serviceaccounts"
    last = hook(sort, Scripted(None).url, "", {"resources": ["serviceaccounts"]})
    trial = (f"{accounts}?dryRun=All", {"metadata": {"name": "a", "labels": {"hook": sort}}})
    admin.ensure("POST", path, {"metadata": {"name": "scripted"}, "webhooks": [*hooks, last]})
    admin.until(lambda code, _: code == 500, "POST", *trial)
    yield
    admin.ensure("DELETE", f"{path}/scripted")
    admin.ensure("POST", *trial)
