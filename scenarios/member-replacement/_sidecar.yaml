reactions:
  - description: The sidecar decommissions a member that is asked to leave, unless it is the last.
    to: services
    selector: scylla/decommissioned=false
    cel: size(objects('pods')) > 1
    after: 2s
    patch: {metadata: {labels: {scylla/decommissioned: "true"}}}
