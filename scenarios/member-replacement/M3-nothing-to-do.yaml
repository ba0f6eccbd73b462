description: When everything matches, a fresh operator writes nothing, not even an event.
tags: [member-replacement, M3]
include: [_running.yaml]
steps:
  - restart: operator
  - {expect: requests, when: {verb: get, resource: scyllaclusters}}
  - {expect: requests, when: {verb: write}, count: 0, for: 3s}
