"""Starts a Job for each Backup, and has a bug that only a crash or a lost reply shows.

The server makes up the Job's name. kopf calls the handler again unless it has recorded a success, so a second call
starts a second Job. `repaired.py` is the same operator without the bug.
"""

from typing import Any

import kopf
import pykube  # type: ignore  # It has no type annotations.


@kopf.on.create("example.com", "v1", "backups", backoff=1)
def start(name: str | None, spec: kopf.Spec, patch: kopf.Patch, **_: Any) -> None:
    container = {"name": "dump", "image": "postgres:17", "command": ["pg_dump", "--", spec["database"]]}
    manifest = {
        "metadata": {"generateName": f"{name}-"},
        "spec": {"template": {"spec": {"restartPolicy": "Never", "containers": [container]}}},
    }
    kopf.adopt(manifest)
    job = pykube.Job(pykube.HTTPClient(pykube.KubeConfig.from_env()), manifest)
    job.create()
    patch.status["job"] = job.name
