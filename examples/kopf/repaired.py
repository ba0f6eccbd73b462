"""Starts one Job for each Backup.

The Job's name follows from the Backup's, so a second call of the handler finds the Job there and starts no other.
"""

from http import HTTPStatus
from typing import Any

import kopf
import pykube  # type: ignore  # It has no type annotations.


@kopf.on.create("example.com", "v1", "backups", backoff=1)
def start(name: str | None, spec: kopf.Spec, patch: kopf.Patch, **_: Any) -> None:
    container = {"name": "dump", "image": "postgres:17", "command": ["pg_dump", "--", spec["database"]]}
    manifest = {
        "metadata": {"name": f"{name}-dump"},
        "spec": {"template": {"spec": {"restartPolicy": "Never", "containers": [container]}}},
    }
    kopf.adopt(manifest)
    job = pykube.Job(pykube.HTTPClient(pykube.KubeConfig.from_env()), manifest)
    try:
        job.create()
    except pykube.exceptions.HTTPError as error:
        if error.code != HTTPStatus.CONFLICT:
            raise
    patch.status["job"] = job.name
