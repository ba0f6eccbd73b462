description: A lone pod has nowhere to switch over to, so the budget lets it go for as long as its node is cordoned.
tags: [cluster-lifecycle, P42]
include: [_running.yaml]
given: [{apiVersion: v1, kind: Node, metadata: {name: first}, status: {conditions: [{type: Ready, status: "True"}]}}]
never: [{verb: delete}]
steps:
  - {patch: node/first, with: {spec: {unschedulable: true}}}
  - {expect: pdb/postgres-acid-db-pdb, to: {spec: {minAvailable: 0}}}
  - {patch: node/first, with: {spec: {unschedulable: false}}}
  - {expect: pdb/postgres-acid-db-pdb, to: {spec: {minAvailable: 1}}}
