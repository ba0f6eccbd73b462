description: A cluster whose first pod cannot be scheduled gets another once the manifest is corrected.
tags: [cluster-lifecycle, P45]
include: [_base.yaml]
given: [{apiVersion: v1, kind: Node, metadata: {name: first}, spec: {taints: [{key: databases, effect: NoSchedule}]}, status: {conditions: [{type: Ready, status: "True"}]}}]
steps:
  - apply: fixtures/new.yaml
  - {expect: pod/acid-new-0, to: {status: {conditions: [{reason: Unschedulable}]}}}
  - {patch: pg/acid-new, with: {spec: {tolerations: [{key: databases, operator: Exists}]}}}
  - {expect: pod/acid-new-0, to: {status: {phase: Running}}}
  - {patch: pod/acid-new-0, with: {metadata: {labels: {spilo-role: master}}}}
  - {expect: pg/acid-new, to: {status: {PostgresClusterStatus: Running}}}
