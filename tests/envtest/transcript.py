"""A client that prints each request with the text of its answer, less what differs from run to run."""

import contextlib
import json
import re
import ssl
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from http.client import HTTPResponse

import protobuf
from plane import Plane, attempts
from webhook import Json

MASKS = [
    (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "UID"),
    (r"\d{4}-\d\d-\d\dT[\d:.]+Z", "TIME"),
    (r'"resourceVersion": ?"\d+"', '"resourceVersion":"N"'),
    (r'"continue":"[\w-]+"', '"continue":"TOKEN"'),
    (r"(127\.0\.0\.1|localhost):\d+", r"\1:PORT"),
    (r"10\.0\.0\.\d+", "10.0.0.N"),
    (r'"caBundle":"[^"]+"', '"caBundle":"PEM"'),
    (r"2d2d2d2d2d424547494e[0-9a-f]+", "PEM"),
]
MERGE = "application/merge-patch+json"
APPLY = "application/apply-patch+yaml"


def masked(text: str) -> str:
    """Also sorts the entries of `managedFields`, whose order depends on when a second ends."""
    head, *rests = text.split('"managedFields":[{')
    for rest in rests:
        entries, end = json.JSONDecoder().raw_decode("[{" + rest)
        entries.sort(key=lambda entry: [entry.get(key, "") for key in ("manager", "apiVersion", "subresource")])
        head += '"managedFields":' + json.dumps(entries, separators=(",", ":")) + rest[end - 2 :]
    for pattern, mask in MASKS:
        head = re.sub(pattern, mask, head)
    return head


def read(response: HTTPResponse, events: int) -> str:
    media_type = response.headers["Content-Type"]
    if "protobuf" not in media_type:
        return b"".join([response.readline() for _ in range(events)] or [response.read()]).decode()
    frames = [response.read(int.from_bytes(response.read(4), "big")) for _ in range(events)]
    return "\n".join([media_type, *map(protobuf.text, frames or [response.read()])])


@dataclass(frozen=True)
class Client:
    plane: Plane
    user: ssl.SSLContext
    manager: str = "suite"
    accept: str = "application/json"
    # The warnings of the latest answer.
    warnings: list[str] = field(default_factory=list)

    def managing_as(self, manager: str) -> "Client":
        return replace(self, manager=manager)

    def send(self, method: str, path: str, body: Json = None, events: int = 0) -> tuple[int, str]:
        """APPLY is a server-side apply. A text is sent as it is. Of a watch, this many `events` are read."""
        media_type = {"PATCH": MERGE, "APPLY": APPLY}.get(method, "application/json")
        headers = {"Content-Type": media_type, "Accept": self.accept, "User-Agent": self.manager}
        if method == "APPLY":
            method, path = "PATCH", f"{path}{'&' if '?' in path else '?'}fieldManager={self.manager}"
        with contextlib.closing(self.plane.connect(self.user)) as connection:
            connection.request(method, path, body if isinstance(body, str | None) else json.dumps(body), headers)
            response = connection.getresponse()
            self.warnings[:] = response.headers.get_all("Warning", [])
            return response.status, read(response, events if response.status == 200 else 0)

    def show(self, title: str, code: int, text: str) -> None:
        print(f"{title} by {self.manager}: {code}\n{masked(text)}", flush=True)

    def ask(self, code: int, method: str, path: str, body: Json = None, events: int = 0) -> Json:
        """Prints the answer, which must have this code, and returns its JSON if it is one document."""
        found, text = self.send(method, path, body, events)
        request = masked(re.sub(r"(resourceVersion|continue)=[\w-]+", r"\1=N", f"{method} {path}"))
        self.show(request, found, text)
        if found != code:
            sys.exit(f"{request}: expected {code}, and got {found}: {text}")
        return json.loads(text) if text.startswith("{") and not events else None

    def until(self, holds: Callable[[int, str], bool], method: str, path: str, body: Json = None) -> str:
        """Repeats a request in silence, while the real server's caches catch up."""
        for _ in attempts(60):
            code, text = self.send(method, path, body)
            if holds(code, text):
                return text
        sys.exit(f"{method} {path} still answers {code}: {text}")

    def ensure(self, method: str, path: str, body: Json = None) -> Json:
        return json.loads(self.until(lambda code, _: code < 300, method, path, body))
