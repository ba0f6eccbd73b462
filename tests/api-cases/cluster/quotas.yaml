# The quota controller, together with the admission plugin that goes by its counts.

- name: a-quota-counts-pods-until-they-end
  why: The status is filled in from the pods that exist. One that ends frees its resources, and one that goes its count.
  steps:
    - &pod
      post: &pods /api/v1/namespaces/$ns/pods
      body: {metadata: {name: a}, spec: {containers: [{name: c, image: app, resources: {requests: {cpu: 600m}, limits: {cpu: 1, memory: 1Gi}}}]}}
      quiet: true
    - &quota
      post: /api/v1/namespaces/$ns/resourcequotas
      body: {metadata: {name: q}, spec: {hard: {pods: 2, count/pods: 5, cpu: 1, limits.memory: 4Gi, requests.example.com/gpu: 1}}}
      quiet: true
    - {get: &q /api/v1/namespaces/$ns/resourcequotas/q, until: {status.used.cpu: 600m}, pick: [status]}
    - &second {<<: *pod, set: {metadata.name: b}}
    - {patch: /api/v1/namespaces/$ns/pods/a/status, body: {status: {phase: Succeeded}}, quiet: true}
    - &freed {get: *q, until: {status.used.pods: "0"}, pick: [status]}
    - {delete: *pods, quiet: true}
    - {get: *q, until: {status.used.count/pods: "0"}, pick: [status]}
    - {patch: *q, body: {spec: {hard: {cpu: null, secrets: 3}}}, quiet: true}
    - {get: *q, until: {status.used.secrets: "0"}, pick: [status]}

- name: a-quota-counts-objects-of-any-kind
  why: Services, claims, the root CA and the quota itself count, and a name that no resource has stays uncounted.
  steps:
    - {get: /api/v1/namespaces/$ns/configmaps/kube-root-ca.crt, until: {code: 200}, quiet: true}
    - {post: /api/v1/namespaces/$ns/services, body: {metadata: {name: a}, spec: {type: LoadBalancer, ports: [{name: a, port: 1}, {name: b, port: 2}]}}, quiet: true}
    - {post: /api/v1/namespaces/$ns/persistentvolumeclaims, body: {metadata: {name: a}, spec: {storageClassName: gold, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1536Mi}}}}, quiet: true}
    - <<: *quota
      set:
        spec.hard:
          {services: 2, services.nodeports: 2, services.loadbalancers: 1, configmaps: 5, resourcequotas: 1, requests.storage: 2Gi,
           gold.storageclass.storage.k8s.io/persistentvolumeclaims: 1, count/deployments.apps: 1, count/nothings.example.com: 1, count/events: 1}
    - {get: *q, until: {status.used.services: "1"}, pick: [status]}
    - {post: /api/v1/namespaces/$ns/services, body: {metadata: {name: b}, spec: {type: NodePort, ports: [{port: 1}]}}}
    - {delete: /api/v1/namespaces/$ns/services/a, quiet: true}
    - {get: *q, until: {status.used.services: "0"}, pick: [status.used.services]}

- name: a-scoped-quota-counts-its-own-pods
  why: Only the pods in all of a quota's scopes count.
  steps:
    - *pod
    - {<<: *pod, set: {metadata.name: b, spec.activeDeadlineSeconds: 100}}
    - {<<: *pod, set: {metadata.name: c, spec.activeDeadlineSeconds: 100, spec.containers.0.resources: {}}}
    - {<<: *quota, set: {spec: {hard: {pods: 5, memory: 8Gi}, scopes: [Terminating, NotBestEffort]}}}
    - {get: *q, until: {status.used.pods: "1"}, pick: [status]}

- name: a-replica-set-waits-for-room
  why: The pod that exceeds the quota is refused, and is made once the quota has grown.
  steps:
    - {<<: *quota, set: {spec.hard: {pods: 1}}}
    - *freed
    - post: /apis/apps/v1/namespaces/$ns/replicasets
      body: {metadata: {name: r}, spec: {replicas: 2, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: app}]}}}}
      quiet: true
    - {get: &set /apis/apps/v1/namespaces/$ns/replicasets/r, until: {status.replicas: 1, status.conditions.0.status: "True"}, pick: [status.conditions.0.reason]}
    - {patch: *q, body: {spec: {hard: {pods: 2}}}, quiet: true}
    - {get: *set, until: {status.replicas: 2, status.conditions: null}, pick: [status]}
    - {get: *q, until: {status.used.pods: "2"}, pick: [status]}
