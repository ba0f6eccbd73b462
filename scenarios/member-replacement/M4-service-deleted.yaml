description: A member's Service that is deleted comes back as an ordinary one, and the member is left alone.
tags: [member-replacement, M4]
include: [_running.yaml]
never: [{verb: delete}]
steps:
  - delete: service/db-dc-a-1
  - expect: service/db-dc-a-1
    to: {metadata: {labels: {scylla/seed: "", scylla/replace: null}}}
    cel: self.metadata.uid != oldService.metadata.uid
