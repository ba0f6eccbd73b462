description: Fields that have no effect are kept, and named in one event.
tags: [member-replacement]
include: [_running.yaml]
steps:
  - patch: scyllacluster/db
    with: {spec: {agentVersion: 2.3.0, network: {hostNetworking: true}}}
  - expect: scyllacluster/db
    to: {spec: {agentVersion: 2.3.0, network: {hostNetworking: true}}, status: {observedGeneration: 2, message: null}}
  - {expect: events, to: {reason: IgnoredFields, message: "no effect: spec.agentVersion, spec.network"}, count: 1}
