description: Scylla runs in developer mode only when the spec asks for it.
tags: [member-replacement, M45]
include: [_running.yaml]
steps:
  - {expect: pods, to: {spec: {containers: [{args: [--developer-mode=0]}]}}, count: 2}
  - {patch: scyllacluster/db, with: {spec: {developerMode: true}}}
  - {expect: pods, to: {spec: {containers: [{args: [--developer-mode=1]}]}}, count: 2, within: 1m}
