# The hashes by which Deployments and DaemonSets know a pod template.

- name: a-replica-set-is-named-by-its-templates-hash
  why: The hash covers every field of the template as Go holds it, set or not.
  steps:
    - &deployment
      post: /apis/apps/v1/namespaces/$ns/deployments
      body: &workload
        metadata: {name: web}
        spec:
          replicas: 0
          selector: {matchLabels: {app: a}}
          template: {metadata: {labels: {app: a}}, spec: {nodeSelector: {pool: none}, containers: [{name: c, image: "app:1"}]}}
      quiet: true
    - &named {get: &sets /apis/apps/v1/namespaces/$ns/replicasets, until: {items.*.spec.replicas: [0]}, save: sets, pick: [items.*.metadata.name, items.*.metadata.labels]}
    - patch: /apis/apps/v1/namespaces/$ns/deployments/web
      body: &rich
        spec:
          template:
            metadata: {annotations: {note: "two words", a.b/c: ""}}
            spec:
              serviceAccountName: web
              hostPID: true
              securityContext: {runAsUser: 1000, supplementalGroups: [1, 2], seccompProfile: {type: RuntimeDefault}}
              tolerations: [{key: a, operator: Exists, effect: NoExecute, tolerationSeconds: 5}]
              affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: {topologyKey: zone, labelSelector: {}}}]}}
              volumes:
                - {name: a, emptyDir: {sizeLimit: 1.5Gi}}
                - {name: b, configMap: {name: b, items: [{key: a, path: b}]}}
                - {name: c, projected: {sources: [{secret: {name: s}}, {serviceAccountToken: {path: t}}]}}
                - {name: d, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1000Ti}}}}}}
              containers:
                - name: c
                  image: app:2
                  args: [--a, "b c"]
                  ports: [{name: http, containerPort: 80}]
                  envFrom: [{secretRef: {name: s, optional: true}}]
                  env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}, {name: B, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
                  resources: {requests: {cpu: 100m, memory: 64Mi}, limits: {cpu: 2, memory: 1e9, ephemeral-storage: 1500M}}
                  readinessProbe: {httpGet: {port: http}}
                  livenessProbe: {tcpSocket: {port: 80}}
                  securityContext: {capabilities: {drop: [ALL]}, privileged: false}
      quiet: true
    - {<<: *named, until: {items.*.spec.replicas: [0, 0]}}

- name: a-taken-name-changes-the-hash
  why: A ReplicaSet of another template under the wanted name is a collision, whose count goes into the hash.
  steps:
    - *deployment
    - *named
    - {delete: /apis/apps/v1/namespaces/$ns/deployments/web, quiet: true}
    - {get: *sets, until: {items: []}, quiet: true}
    - {post: *sets, body: *workload, set: {metadata.name: "${sets.items.0.metadata.name}", spec.selector.matchLabels.app: b, spec.template.metadata.labels.app: b}, quiet: true}
    - *deployment
    - {<<: *named, until: {items.*.spec.replicas: [0, 0]}}
    - {get: /apis/apps/v1/namespaces/$ns/deployments/web, until: {status.collisionCount: 1}, pick: [status.collisionCount]}

- name: a-daemon-sets-revision-is-named-by-its-templates-hash
  why: A DaemonSet hashes its template as a Deployment does, and not as a StatefulSet does.
  steps:
    - {post: /apis/apps/v1/namespaces/$ns/daemonsets, body: *workload, quiet: true}
    - &revisions {get: /apis/apps/v1/namespaces/$ns/controllerrevisions, until: {items.*.metadata.labels.app: [a]}, pick: [items.*.metadata.name, items.*.metadata.labels]}
    - {patch: /apis/apps/v1/namespaces/$ns/daemonsets/web, body: *rich, quiet: true}
    - {<<: *revisions, until: {items.*.metadata.labels.app: [a, a]}}
