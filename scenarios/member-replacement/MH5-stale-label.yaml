description: A cached Service that still asks for a replacement deletes nothing once the live one no longer does.
tags: [member-replacement, MH5]
include: [_running.yaml]
never: [{verb: delete}]
steps:
  - {hold: check, when: {verb: get, resource: pods}}
  - patch: service/db-dc-a-1
    with: {metadata: {labels: {scylla/replace: ""}}}
  - freeze: services
  - patch: service/db-dc-a-1
    with: {metadata: {labels: {scylla/replace: null}}}
  - release: check
  - {expect: service/db-dc-a-1, to: {metadata: {annotations: null}}, for: 2s}
  - thaw: services
  - {expect: scyllacluster/db, to: {status: {racks: {a: {conditions: null}}}}}
