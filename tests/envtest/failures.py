"""Calls to webhooks that fail: in the handshake, in HTTP, in the review, or by taking too long."""

import base64
import contextlib
import json
import ssl
import subprocess
import sys
import time
from http.client import HTTPException

from plane import HOST, Identity, Plane, attempts, certify
from scripted import Script, Scripted, answered, bundle, configured, hook, http
from transcript import Client
from webhook import Json

MAPS = "/api/v1/namespaces/default/configmaps"
RULE = {"resources": ["configmaps"]}
STATUS = json.dumps({"apiVersion": "v1", "kind": "Status", "status": "Failure", "message": "no"})


def fixed(answer: bytes) -> Script:
    return lambda *_: answer


def responding(**response: Json) -> Script:
    return lambda review, _: http(answered(review, **response))


def retyped(api_version: str, kind: str) -> Script:
    return lambda review, _: http(answered(review | {"apiVersion": api_version, "kind": kind}))


ANSWERS: dict[str, Script] = {
    "nothing": fixed(b""),
    "no HTTP": fixed(b"hello\r\n\r\n"),
    "a bad code": fixed(b"HTTP/1.1 two OK\r\n\r\n"),
    "a bad protocol": fixed(b"HTP/1.1 200 OK\r\n\r\n"),
    "a bad header": fixed(b"HTTP/1.1 200 OK\r\nno colon\r\n\r\n"),
    "a bad length": fixed(http("{}", Content_Length="two")),
    "half a head": fixed(b"HTTP/1.1 200 OK\r\nA: b\r\n"),
    "half a body": fixed(http("{}", Content_Length="9")),
    "a bad chunk": fixed(http("zz\r\n", Content_Length="", Transfer_Encoding="chunked")),
    "a body without a length": lambda review, _: http(answered(review), Content_Length=""),
    "a redirect to nowhere": fixed(http("", 307)),
    "a GET to nowhere": fixed(http("", 302)),
    "an empty body": fixed(http("", Content_Type="")),
    "a bad media type": fixed(http("{}", Content_Type="text/")),
    "a page": fixed(http("<html>", Content_Type="text/html")),
    "YAML": fixed(http("kind: AdmissionReview", Content_Type="application/yaml")),
    "half a review": fixed(http('{"response":')),
    "a list": fixed(http("[]")),
    "null": fixed(http("null")),
    "an empty map": fixed(http("{}")),
    "a number as kind": fixed(http('{"kind":1}')),
    "a long apiVersion": fixed(http('{"apiVersion":"a/b/c"}')),
    "a text as response": fixed(http('{"response":"yes"}')),
    "another kind": retyped("admission.k8s.io/v1", "Review"),
    "another group": retyped("example.com/v1", "AdmissionReview"),
    "an older version": retyped("admission.k8s.io/v1beta1", "AdmissionReview"),
    "no type": retyped("", ""),
    "a status": fixed(http(STATUS)),
    "a status with its code": fixed(http(STATUS, 500)),
    "a status that forbids": fixed(http(STATUS, 403)),
    "no acceptable type": fixed(http("", 406)),
    "a text as verdict": responding(allowed="true"),
    "a text as warnings": responding(warnings="careful"),
    "a text as code": responding(allowed=False, status={"code": "400"}),
    "a patch that is no base64": responding(patchType="JSONPatch", patch="[]"),
    "a patch that is a list": responding(patchType="JSONPatch", patch=[{"op": "add"}]),
    "a patch that is no JSON": responding(patchType="JSONPatch", patch=base64.b64encode(b"[").decode()),
    "a patch that is a map": responding(patchType="JSONPatch", patch=base64.b64encode(b"{}").decode()),
    "another type of patch": responding(patchType="Merge", patch=base64.b64encode(b"[{}]").decode()),
    "an empty type of patch": responding(patchType="", patch=base64.b64encode(b"[]").decode()),
    "a denial with details": responding(allowed=False, status={"code": 429, "details": {"retryAfterSeconds": 1}}),
}


def create(admin: Client, name: str, query: str = "dryRun=All") -> tuple[int, str]:
    return admin.send("POST", f"{MAPS}?{query}", {"metadata": {"name": "hooked", "labels": {"hook": name}}})


def tell(admin: Client, title: str, name: str) -> None:
    code, text = create(admin, name)
    admin.show(title, code, text if code > 299 else "")


def reissued(name: str, own: Identity, issuer: Identity, days: int) -> Identity:
    """A self-signed certificate, signed anew. With 0 days it runs out within a second."""
    identity = Identity(own.certificate.with_stem(name), own.key)
    command = ["openssl", "x509", "-days", str(days), "-in", str(own.certificate), "-out", str(identity.certificate)]
    signer = ["-key", str(own.key)] if issuer == own else ["-CA", str(issuer.certificate), "-CAkey", str(issuer.key)]
    subprocess.run(command + signer, check=True, capture_output=True)
    return identity


def handshakes(plane: Plane, admin: Client) -> None:
    work, authority, here = plane.work, plane.authority, f"subjectAltName=IP:{HOST}"
    good, trusted = plane.serving_identity("good"), bundle(authority)
    own = certify(work, "own", "/CN=own", None, here)
    stale = reissued("stale", authority, authority, 0)
    strict, dated = Scripted(good), Scripted(good)
    assert strict.context and dated.context
    strict.context.verify_mode = ssl.CERT_REQUIRED
    # In TLS 1.3 the refusal of a client races with its request.
    strict.context.maximum_version = dated.context.maximum_version = ssl.TLSVersion.TLSv1_2
    dated.context.set_ciphers("ECDHE-ECDSA-AES256-SHA384")

    def issued(name: str, *extensions: str) -> str:
        return Scripted(certify(work, name, "/CN=localhost", authority, *extensions)).url

    def named(url: str) -> str:
        return url.replace(HOST, "localhost")

    cases = {
        "no-bundle": (Scripted(good).url, ""),
        "bad-bundle": (Scripted(good).url, base64.b64encode(b"\n").decode()),
        "stranger": (Scripted(good).url, bundle(own)),
        "namesake": (Scripted(good).url, bundle(plane.client_authority)),
        "listed": (Scripted(good).url, bundle(good)),
        "own": (Scripted(own).url, bundle(own)),
        "an-authority": (Scripted(reissued("an-authority", own, authority, 7)).url, trusted),
        "expired": (Scripted(reissued("expired", own, authority, 0)).url, trusted),
        "expired-own": (Scripted(old := reissued("expired-own", own, own, 0)).url, bundle(old)),
        "expired-authority": (Scripted(good).url, bundle(stale)),
        "other-address": (issued("other-address", "subjectAltName=IP:127.0.0.2,IP:::1"), trusted),
        "no-address": (issued("no-address", "subjectAltName=DNS:localhost"), trusted),
        "other-name": (named(issued("other-name", "subjectAltName=DNS:a.example.com,DNS:b")), trusted),
        "no-name": (named(issued("no-name", here)), trusted),
        "common-name": (named(issued("common-name")), trusted),
        "for-clients": (issued("for-clients", here, "extendedKeyUsage=clientAuth"), trusted),
        "wants-a-client": (strict.url, trusted),
        "no-cipher": (dated.url, trusted),
        "plain": (Scripted(None, http("", 400)).url, trusted),
        "noise": (Scripted(None, b"SSH-2.0-x\r\n").url, trusted),
        "silent": (Scripted(None).url, trusted),
    }
    time.sleep(1)
    with configured(admin, "validating", [hook(name, *case, RULE) for name, case in cases.items()]):
        for name in cases:
            tell(admin, name, name)


def answers(plane: Plane, admin: Client) -> None:
    server, trusted = Scripted(plane.serving_identity("scripted")), bundle(plane.authority)
    hooks = [
        hook("strict", server.url, trusted, RULE),
        hook("lax", server.url, trusted, RULE, failurePolicy="Ignore"),
        hook("old", server.url, trusted, RULE, admissionReviewVersions=["v1beta1"]),
        hook("hasty", server.url, trusted, RULE, timeoutSeconds=1),
    ]
    with configured(admin, "mutating", hooks):
        for title, server.script in ANSWERS.items():
            tell(admin, title, "strict")
            print("when ignored:", create(admin, "lax")[0])
        for title in ("no type", "a text as verdict", "another type of patch"):
            server.script = ANSWERS[title]
            tell(admin, f"{title} in v1beta1", "old")
        retries(admin, server)
        timeouts(admin, server)


def retries(admin: Client, server: Scripted) -> None:
    def attempt(name: str, *refusals: bytes) -> None:
        left = list(refusals)
        server.script = lambda review, _: left.pop(0) if left else http(answered(review))
        tell(admin, "retried", name)
        print("calls that were refused:", len(refusals) - len(left))

    attempt("strict", http("", 429, Retry_After="0"), http("", 503, Retry_After="1"))
    attempt("strict", *[http("", 500, Retry_After="0")] * 12)
    attempt("strict", http("", 409, Retry_After="0"))
    attempt("strict", http("", 429, Retry_After="soon"))
    attempt("hasty", http("", 429, Retry_After="60"))


def timeouts(admin: Client, server: Scripted) -> None:
    def slow(review: Json, _: str) -> bytes:
        time.sleep(3)
        return http(answered(review))

    server.script = lambda review, target: http(answered(review, allowed=False, status={"message": target}))
    for timeout in ("5s", "4500ms", "1m", "0s", "-1s"):
        admin.show(f"within {timeout}", *create(admin, "strict", f"timeout={timeout}"))
    server.script = slow
    tell(admin, "slow", "hasty")
    for name, timeout in (("lax", "200ms"), ("none", "1ns")):
        print(f"{name} within {timeout}:", outcome(admin, name, timeout))
        admin.ask(404, "GET", f"{MAPS}/hooked")


def outcome(admin: Client, name: str, timeout: str) -> tuple[int, str]:
    """Parts of the real server race to say that the time is up, in different words, and may drop the connection."""
    for _ in attempts(60):
        with contextlib.suppress(OSError, HTTPException):
            code, text = create(admin, name, f"timeout={timeout}")
            return code, json.loads(text).get("reason", "")
    sys.exit(f"no answer within {timeout}")


def play(plane: Plane, admin: Client) -> None:
    handshakes(plane, admin)
    answers(plane, admin)
