# The Tables that kubectl prints. Ages change as a case runs, so their cells are not picked.

- name: pod-status-sums-up-its-containers
  why: The Ready, Status and Restarts cells follow init containers, sidecars, waiting reasons and deletion.
  steps:
    - post: /api/v1/namespaces/$ns/pods
      quiet: true
      body:
        metadata: {name: a}
        spec: {nodeName: n1, readinessGates: [{conditionType: a}], initContainers: [{name: i, image: a}, {name: s, image: a, restartPolicy: Always}], containers: [&c {name: c, image: "app:1"}]}
    - get: &pod /api/v1/namespaces/$ns/pods/a
      headers: &table {Accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}
      pick: [columnDefinitions.*.name, columnDefinitions.*.type, columnDefinitions.*.priority, rows.*.cells.0, rows.*.cells.1, rows.*.cells.2, rows.*.cells.3, rows.*.cells.5, rows.*.cells.6, rows.*.cells.7, rows.*.cells.8]
    - {patch: &status /api/v1/namespaces/$ns/pods/a/status, quiet: true, body: {status: {initContainerStatuses: [{name: i, restartCount: 1, state: {running: {}}}]}}}
    - &look {get: *pod, headers: *table, pick: [rows.0.cells.1, rows.0.cells.2, rows.0.cells.3, rows.0.conditions]}
    - {patch: *status, quiet: true, body: {status: {initContainerStatuses: [{name: i, state: {terminated: {exitCode: 2}}}]}}}
    - *look
    - patch: *status
      quiet: true
      body:
        status:
          phase: Running
          initContainerStatuses: [{name: i, restartCount: 1, state: {terminated: {exitCode: 0}}}, {name: s, restartCount: 2, started: true, ready: true, state: {running: {}}}]
          containerStatuses: [{name: c, restartCount: 4, state: {waiting: {reason: CrashLoopBackOff}}}]
    - *look
    - {delete: *pod, quiet: true}
    - *look
    - {patch: *status, quiet: true, body: {status: {phase: Succeeded, containerStatuses: [{name: c, state: {terminated: {exitCode: 0, reason: Completed}}}]}}}
    - *look

- name: services-have-their-columns
  why: The columns and cells are the real server's.
  steps:
    - {post: /api/v1/namespaces/$ns/services, quiet: true, body: {metadata: {name: $ns}, spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, selector: {a: b}, ports: [{name: a, port: 80}, {name: b, port: 53, protocol: UDP}]}}}
    - get: /api/v1/namespaces/$ns/services/$ns
      headers: *table
      pick: [columnDefinitions.*.name, columnDefinitions.*.type, columnDefinitions.*.priority, rows.*.cells.0, rows.*.cells.1, rows.*.cells.2, rows.*.cells.3, rows.*.cells.4, rows.*.cells.6]

- name: endpoints-have-their-columns
  why: The columns and cells are the real server's.
  steps:
    - {post: /api/v1/namespaces/$ns/endpoints, quiet: true, body: {metadata: {name: $ns}, subsets: [{addresses: [{ip: 10.1.0.1}, {ip: 10.1.0.2}], ports: [{name: a, port: 1}, {name: b, port: 2}]}]}}
    - get: /api/v1/namespaces/$ns/endpoints/$ns
      headers: *table
      pick: [columnDefinitions.*.name, columnDefinitions.*.type, columnDefinitions.*.priority, rows.*.cells.0, rows.*.cells.1]

- name: configmaps-have-their-columns
  why: The columns and cells are the real server's.
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, quiet: true, body: {metadata: {name: $ns}, data: {a: b}, binaryData: {b: YQ==}}}
    - get: /api/v1/namespaces/$ns/configmaps/$ns
      headers: *table
      pick: [columnDefinitions.*.name, columnDefinitions.*.type, columnDefinitions.*.priority, rows.*.cells.0, rows.*.cells.1]

- name: secrets-have-their-columns
  why: The columns and cells are the real server's.
  steps:
    - {post: /api/v1/namespaces/$ns/secrets, quiet: true, body: {metadata: {name: $ns}, stringData: {a: b}}}
    - get: /api/v1/namespaces/$ns/secrets/$ns
      headers: *table
      pick: [columnDefinitions.*.name, columnDefinitions.*.type, columnDefinitions.*.priority, rows.*.cells.0, rows.*.cells.1, rows.*.cells.2]

- name: serviceaccounts-have-their-columns
  why: The columns and cells are the real server's.
  steps:
    - {post: /api/v1/namespaces/$ns/serviceaccounts, quiet: true, body: {metadata: {name: $ns}}}
    - get: /api/v1/namespaces/$ns/serviceaccounts/$ns
      headers: *table
      pick: [columnDefinitions.*.name, columnDefinitions.*.type, columnDefinitions.*.priority, rows.*.cells.0, rows.*.cells.1]

- name: events-have-their-columns
  why: The columns and cells are the real server's.
  steps:
    - {post: /api/v1/namespaces/$ns/events, quiet: true, body: {metadata: {name: $ns}, involvedObject: {kind: Pod, namespace: $ns, name: a}, reason: A, message: " Hello. ", source: {component: a, host: b}}}
    - get: /api/v1/namespaces/$ns/events/$ns
      headers: *table
      pick: [columnDefinitions.*.name, columnDefinitions.*.type, columnDefinitions.*.priority, rows.*.cells.1, rows.*.cells.2, rows.*.cells.3, rows.*.cells.4, rows.*.cells.5, rows.*.cells.6, rows.*.cells.8, rows.*.cells.9]

- name: persistentvolumeclaims-have-their-columns
  why: The columns and cells are the real server's.
  steps:
    - {post: /api/v1/namespaces/$ns/persistentvolumeclaims, quiet: true, body: {metadata: {name: $ns}, spec: {accessModes: [ReadWriteMany, ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: a}}}
    - get: /api/v1/namespaces/$ns/persistentvolumeclaims/$ns
      headers: *table
      pick: [columnDefinitions.*.name, columnDefinitions.*.type, columnDefinitions.*.priority, rows.*.cells.0, rows.*.cells.1, rows.*.cells.2, rows.*.cells.3, rows.*.cells.4, rows.*.cells.5, rows.*.cells.6, rows.*.cells.8]

- name: persistentvolumes-have-their-columns
  why: The columns and cells are the real server's.
  steps:
    - {post: /api/v1/persistentvolumes, quiet: true, body: {metadata: {name: $ns}, spec: {accessModes: [ReadWriteMany, ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /a}, claimRef: {namespace: a, name: b}}}}
    - get: /api/v1/persistentvolumes/$ns
      headers: *table
      pick: [columnDefinitions.*.name, columnDefinitions.*.type, columnDefinitions.*.priority, rows.*.cells.0, rows.*.cells.1, rows.*.cells.2, rows.*.cells.3, rows.*.cells.4, rows.*.cells.5, rows.*.cells.6, rows.*.cells.7, rows.*.cells.8, rows.*.cells.10]

- name: nodes-have-their-columns
  why: The columns and cells are the real server's.
  steps:
    - {post: /api/v1/nodes, quiet: true, body: {metadata: {name: $ns}, spec: {unschedulable: true}, status: {conditions: [{type: Ready, status: "False"}], addresses: [{type: InternalIP, address: 10.0.0.1}]}}}
    - get: /api/v1/nodes/$ns
      headers: *table
      pick: [columnDefinitions.*.name, columnDefinitions.*.type, columnDefinitions.*.priority, rows.*.cells.0, rows.*.cells.1, rows.*.cells.2, rows.*.cells.4, rows.*.cells.5, rows.*.cells.6, rows.*.cells.7, rows.*.cells.8, rows.*.cells.9]

- name: deployments-have-their-columns
  why: The columns and cells are the real server's.
  steps:
    - {post: /apis/apps/v1/namespaces/$ns/deployments, quiet: true, body: {metadata: {name: $ns}, spec: &spec {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [*c]}}}}}
    - get: /apis/apps/v1/namespaces/$ns/deployments/$ns
      headers: *table
      pick: [columnDefinitions.*.name, columnDefinitions.*.type, columnDefinitions.*.priority, rows.*.cells.0, rows.*.cells.1, rows.*.cells.2, rows.*.cells.3, rows.*.cells.5, rows.*.cells.6, rows.*.cells.7]

- name: replicasets-have-their-columns
  why: The columns and cells are the real server's.
  steps:
    - {post: /apis/apps/v1/namespaces/$ns/replicasets, quiet: true, body: {metadata: {name: $ns}, spec: *spec}}
    - get: /apis/apps/v1/namespaces/$ns/replicasets/$ns
      headers: *table
      pick: [columnDefinitions.*.name, columnDefinitions.*.type, columnDefinitions.*.priority, rows.*.cells.0, rows.*.cells.1, rows.*.cells.2, rows.*.cells.3, rows.*.cells.5, rows.*.cells.6, rows.*.cells.7]

- name: statefulsets-have-their-columns
  why: The columns and cells are the real server's.
  steps:
    - {post: /apis/apps/v1/namespaces/$ns/statefulsets, quiet: true, body: {metadata: {name: $ns}, spec: *spec}}
    - get: /apis/apps/v1/namespaces/$ns/statefulsets/$ns
      headers: *table
      pick: [columnDefinitions.*.name, columnDefinitions.*.type, columnDefinitions.*.priority, rows.*.cells.0, rows.*.cells.1, rows.*.cells.3, rows.*.cells.4]

- name: daemonsets-have-their-columns
  why: The columns and cells are the real server's.
  steps:
    - {post: /apis/apps/v1/namespaces/$ns/daemonsets, quiet: true, body: {metadata: {name: $ns}, spec: *spec}}
    - get: /apis/apps/v1/namespaces/$ns/daemonsets/$ns
      headers: *table
      pick: [columnDefinitions.*.name, columnDefinitions.*.type, columnDefinitions.*.priority, rows.*.cells.0, rows.*.cells.1, rows.*.cells.2, rows.*.cells.3, rows.*.cells.4, rows.*.cells.5, rows.*.cells.6, rows.*.cells.8, rows.*.cells.9, rows.*.cells.10]

- name: jobs-have-their-columns
  why: The columns and cells are the real server's.
  steps:
    - {post: /apis/batch/v1/namespaces/$ns/jobs, quiet: true, body: {metadata: {name: $ns}, spec: &job {parallelism: 2, template: {spec: {restartPolicy: Never, containers: [*c]}}}}}
    - get: /apis/batch/v1/namespaces/$ns/jobs/$ns
      headers: *table
      pick: [columnDefinitions.*.name, columnDefinitions.*.type, columnDefinitions.*.priority, rows.*.cells.0, rows.*.cells.1, rows.*.cells.2, rows.*.cells.3, rows.*.cells.5, rows.*.cells.6, rows.*.cells.7]

- name: cronjobs-have-their-columns
  why: The columns and cells are the real server's.
  steps:
    - {post: /apis/batch/v1/namespaces/$ns/cronjobs, quiet: true, body: {metadata: {name: $ns}, spec: {schedule: "@daily", jobTemplate: {spec: *job}}}}
    - get: /apis/batch/v1/namespaces/$ns/cronjobs/$ns
      headers: *table
      pick: [columnDefinitions.*.name, columnDefinitions.*.type, columnDefinitions.*.priority, rows.*.cells.0, rows.*.cells.1, rows.*.cells.2, rows.*.cells.3, rows.*.cells.4, rows.*.cells.5, rows.*.cells.7, rows.*.cells.8, rows.*.cells.9]

- name: poddisruptionbudgets-have-their-columns
  why: The columns and cells are the real server's.
  steps:
    - {post: /apis/policy/v1/namespaces/$ns/poddisruptionbudgets, quiet: true, body: {metadata: {name: $ns}, spec: {minAvailable: 1}}}
    - get: /apis/policy/v1/namespaces/$ns/poddisruptionbudgets/$ns
      headers: *table
      pick: [columnDefinitions.*.name, columnDefinitions.*.type, columnDefinitions.*.priority, rows.*.cells.0, rows.*.cells.1, rows.*.cells.2, rows.*.cells.3]

- name: horizontalpodautoscalers-have-their-columns
  why: The columns and cells are the real server's.
  steps:
    - {post: /apis/autoscaling/v1/namespaces/$ns/horizontalpodautoscalers, quiet: true, body: {metadata: {name: $ns}, spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}}}
    - get: /apis/autoscaling/v1/namespaces/$ns/horizontalpodautoscalers/$ns
      headers: *table
      pick: [columnDefinitions.*.name, columnDefinitions.*.type, columnDefinitions.*.priority, rows.*.cells.0, rows.*.cells.1, rows.*.cells.2, rows.*.cells.3, rows.*.cells.4, rows.*.cells.5]

- name: ingresses-have-their-columns
  why: The columns and cells are the real server's.
  steps:
    - {post: /apis/networking.k8s.io/v1/namespaces/$ns/ingresses, quiet: true, body: {metadata: {name: $ns}, spec: {tls: [{}], rules: [{host: a.b}, {}, {host: b.b}]}}}
    - get: /apis/networking.k8s.io/v1/namespaces/$ns/ingresses/$ns
      headers: *table
      pick: [columnDefinitions.*.name, columnDefinitions.*.type, columnDefinitions.*.priority, rows.*.cells.0, rows.*.cells.1, rows.*.cells.2, rows.*.cells.3, rows.*.cells.4]

- name: networkpolicies-have-their-columns
  why: The columns and cells are the real server's.
  steps:
    - {post: /apis/networking.k8s.io/v1/namespaces/$ns/networkpolicies, quiet: true, body: {metadata: {name: $ns}, spec: {}}}
    - get: /apis/networking.k8s.io/v1/namespaces/$ns/networkpolicies/$ns
      headers: *table
      pick: [columnDefinitions.*.name, columnDefinitions.*.type, columnDefinitions.*.priority, rows.*.cells.0, rows.*.cells.1]

- name: roles-have-their-columns
  why: The columns and cells are the real server's.
  steps:
    - {post: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles, quiet: true, body: {metadata: {name: $ns}}}
    - get: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles/$ns
      headers: *table
      pick: [columnDefinitions.*.name, columnDefinitions.*.type, columnDefinitions.*.priority, rows.*.cells.0, rows.*.cells.1]

- name: rolebindings-have-their-columns
  why: The columns and cells are the real server's.
  steps:
    - {post: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/rolebindings, quiet: true, body: {metadata: {name: $ns}, roleRef: {kind: Role, name: a}, subjects: [{kind: User, name: a}, {kind: User, name: b}, {kind: ServiceAccount, name: a}]}}
    - get: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/rolebindings/$ns
      headers: *table
      pick: [columnDefinitions.*.name, columnDefinitions.*.type, columnDefinitions.*.priority, rows.*.cells.0, rows.*.cells.1, rows.*.cells.3, rows.*.cells.4, rows.*.cells.5]

- name: storageclasses-have-their-columns
  why: The columns and cells are the real server's.
  steps:
    - {post: /apis/storage.k8s.io/v1/storageclasses, quiet: true, body: {metadata: {name: $ns}, provisioner: a}}
    - get: /apis/storage.k8s.io/v1/storageclasses/$ns
      headers: *table
      pick: [columnDefinitions.*.name, columnDefinitions.*.type, columnDefinitions.*.priority, rows.*.cells.0, rows.*.cells.1, rows.*.cells.2, rows.*.cells.3, rows.*.cells.4]

- name: leases-have-their-columns
  why: The columns and cells are the real server's.
  steps:
    - {post: /apis/coordination.k8s.io/v1/namespaces/$ns/leases, quiet: true, body: {metadata: {name: $ns}, spec: {holderIdentity: a}}}
    - get: /apis/coordination.k8s.io/v1/namespaces/$ns/leases/$ns
      headers: *table
      pick: [columnDefinitions.*.name, columnDefinitions.*.type, columnDefinitions.*.priority, rows.*.cells.0, rows.*.cells.1]
