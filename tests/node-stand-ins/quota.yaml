description: A quota without a status is counted and holds pods back. One whose status the scenario gives keeps it.
given:
  - {apiVersion: v1, kind: ResourceQuota, metadata: {name: counted}, spec: {hard: {pods: "2"}}}
  - {apiVersion: v1, kind: ResourceQuota, metadata: {name: given}, spec: {hard: {secrets: "2"}}, status: {hard: {secrets: "2"}, used: {secrets: "1"}}}
steps:
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec:
        replicas: 3
        selector: {matchLabels: {app: a}}
        template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: app}]}}
  - {expect: pods, count: 2, for: 10m}
  - {patch: deployment/web, with: {spec: {replicas: 1}}}
  - {expect: resourcequota/counted, to: {status: {used: {pods: "1"}}}}
  - {expect: resourcequota/given, to: {status: {used: {secrets: "1"}}}}
