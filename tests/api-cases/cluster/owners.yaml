# The garbage collector's rarer paths, and the protection of claims and volumes.

- name: foreground-deletion-runs-down-a-chain
  why: A blocking dependent that has dependents of its own is deleted in the foreground too.
  steps:
    - &owner {post: &cms /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: owner}}, save: owner, quiet: true}
    - &child {post: *cms, body: {metadata: {name: child, ownerReferences: [&ref {apiVersion: v1, kind: ConfigMap, name: owner, uid: "${owner.metadata.uid}", blockOwnerDeletion: true}]}}, save: child, quiet: true}
    - &grandchild {post: *cms, body: {metadata: {name: grandchild, finalizers: [example.com/hold], ownerReferences: [&child-ref {apiVersion: v1, kind: ConfigMap, name: child, uid: "${child.metadata.uid}", blockOwnerDeletion: true}]}}, quiet: true}
    - &foreground {delete: &o /api/v1/namespaces/$ns/configmaps/owner, body: {propagationPolicy: Foreground}, quiet: true}
    - {get: &g /api/v1/namespaces/$ns/configmaps/grandchild, until: &marked {metadata.deletionGracePeriodSeconds: 0}, pick: &state [metadata.finalizers, metadata.deletionTimestamp, metadata.ownerReferences]}
    - {get: &c /api/v1/namespaces/$ns/configmaps/child, pick: *state}
    - {get: *o, pick: *state}
    - {patch: *g, body: {metadata: {finalizers: null}}, quiet: true}
    - &none-left {get: "/api/v1/namespaces/$ns/configmaps?fieldSelector=metadata.name!=kube-root-ca.crt", until: {items: []}, pick: &names [items.*.metadata.name]}

- name: foreground-deletion-spares-a-dependent-with-another-owner
  why: A blocking dependent that has a living owner only loses its reference.
  steps:
    - *owner
    - {post: *cms, body: {metadata: {name: second}}, save: second, quiet: true}
    - {<<: *child, set: {metadata.ownerReferences: [*ref, {apiVersion: v1, kind: ConfigMap, name: second, uid: "${second.metadata.uid}"}]}}
    - *foreground
    - &owner-gone {get: *o, until: {code: 404}}
    - {get: *c, pick: *state}

- name: foreground-deletion-ends-when-the-dependent-stops-blocking
  why: Setting blockOwnerDeletion to false lets the owner go.
  steps:
    - *owner
    - {<<: *child, set: {metadata.finalizers: [example.com/hold]}}
    - *foreground
    - {get: *c, until: *marked, quiet: true}
    - {patch: *c, type: json, body: [{op: replace, path: /metadata/ownerReferences/0/blockOwnerDeletion, value: false}], quiet: true}
    - *owner-gone

- name: foreground-deletion-leaves-other-finalizers
  why: The collector removes its own finalizer and no other.
  steps:
    - {<<: *owner, set: {metadata.finalizers: [example.com/hold]}}
    - *child
    - *foreground
    - {get: *o, until: &held {metadata.finalizers: [example.com/hold]}, pick: *state}
    - {get: *c}

- name: foreground-deletion-breaks-a-cycle
  why: Two objects that own and block each other both go.
  steps:
    - *owner
    - *child
    - {patch: *o, body: {metadata: {ownerReferences: [*child-ref]}}, quiet: true}
    - *foreground
    - *none-left

- name: orphan-finalizer-decides-a-plain-deletion
  why: An owner made with the orphan finalizer leaves its dependents when it is deleted without a policy.
  steps:
    - {<<: *owner, set: {metadata.finalizers: [orphan, example.com/hold]}}
    - *child
    - &dangling {post: *cms, body: {metadata: {name: dangling, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: missing, uid: $ns}]}}, quiet: true}
    - &collector-was-here {get: /api/v1/namespaces/$ns/configmaps/dangling, until: {code: 404}}
    - &delete {delete: *o, quiet: true}
    - {get: *o, until: *held, pick: *state}
    - {get: *c, pick: *state}

- name: collected-dependent-with-the-orphan-finalizer-orphans-its-own
  why: The collector deletes a dependent by the policy that its finalizers name.
  steps:
    - *owner
    - {<<: *child, set: {metadata.finalizers: [orphan]}}
    - *grandchild
    - *delete
    - {get: *c, until: {code: 404}}
    - {get: *g, pick: *state}

- name: owner-of-an-unknown-kind-keeps-the-object
  why: The collector cannot tell that an owner is absent when its kind is not served.
  steps:
    - {post: *cms, body: {metadata: {name: child, ownerReferences: [{apiVersion: nowhere.example.com/v1, kind: Thing, name: a, uid: $ns-thing}]}}, quiet: true}
    - *dangling
    - *collector-was-here
    - {get: *c, pick: *state}

- name: reference-added-later-is-followed
  why: An object that is given a dangling owner by a patch is collected.
  steps:
    - *owner
    - {patch: *o, body: {metadata: {ownerReferences: [{apiVersion: v1, kind: Secret, name: missing, uid: $ns}]}}, quiet: true}
    - *owner-gone

- name: reference-with-the-wrong-name-dangles
  why: The collector looks an owner up by kind and name, so the right uid alone does not keep the object.
  steps:
    - *owner
    - {<<: *child, set: {metadata.ownerReferences.0.name: other}}
    - {get: *c, until: {code: 404}}
    - {get: *o, pick: *state}

- name: collected-pod-terminates-gracefully
  why: A scheduled pod whose owner has gone gets its grace period, and blocks an owner deleted in the foreground.
  steps:
    - *owner
    - &pod {post: /api/v1/namespaces/$ns/pods, body: {metadata: {name: a, ownerReferences: [*ref]}, spec: {nodeName: n1, containers: [{name: c, image: "app:1"}]}}, quiet: true}
    - *foreground
    - {get: &a /api/v1/namespaces/$ns/pods/a, until: {metadata.deletionGracePeriodSeconds: 30}, pick: *state}
    - {get: *o, pick: *state}
    - &kill {delete: "/api/v1/namespaces/$ns/pods/a?gracePeriodSeconds=0", quiet: true}
    - *owner-gone

- name: deleting-a-collection-cascades
  why: Owners that go by delete-collection take their dependents with them.
  steps:
    - {<<: *owner, set: {metadata.labels: {role: owner}}}
    - *child
    - {delete: "/api/v1/namespaces/$ns/configmaps?labelSelector=role%3Downer", quiet: true}
    - *none-left

- name: finished-pod-still-holds-its-claim
  why: A pod that has succeeded counts as a user of its claim for as long as it exists.
  steps:
    - &claim {post: /api/v1/namespaces/$ns/persistentvolumeclaims, body: {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}, quiet: true}
    - &user {<<: *pod, set: {metadata.ownerReferences: [], spec.volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}
    - {patch: /api/v1/namespaces/$ns/pods/a/status, body: {status: {phase: Succeeded}}, quiet: true}
    - &delete-claim {delete: &data /api/v1/namespaces/$ns/persistentvolumeclaims/data, quiet: true}
    - {<<: *claim, set: {metadata.name: unused}}
    - {delete: /api/v1/namespaces/$ns/persistentvolumeclaims/unused, quiet: true}
    - {get: /api/v1/namespaces/$ns/persistentvolumeclaims/unused, until: {code: 404}}
    - {get: *data, pick: *state}
    - *kill
    - {get: *data, until: {code: 404}}

- name: protection-finalizer-comes-back
  why: A claim that loses its finalizer gets it again.
  steps:
    - *claim
    - {patch: *data, body: {metadata: {finalizers: null}}, quiet: true}
    - {get: *data, until: {metadata.finalizers: [kubernetes.io/pvc-protection]}, pick: *state}

- name: bound-volume-outlives-its-deletion
  why: A deleted volume stays while its phase is Bound.
  steps:
    - {post: /api/v1/persistentvolumes, body: {metadata: {name: $ns}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /data}}}, quiet: true}
    - {patch: /api/v1/persistentvolumes/$ns/status, body: {status: {phase: Bound}}, quiet: true}
    - {delete: /api/v1/persistentvolumes/$ns, pick: *state}
    - *dangling
    - *collector-was-here
    - {patch: /api/v1/persistentvolumes/$ns/status, body: {status: {phase: Released}}, pick: *state}
    - {get: /api/v1/persistentvolumes/$ns, until: {code: 404}}

- name: terminating-pod-holds-the-namespace
  why: A namespace waits for its scheduled pods before anything else in it is deleted, and refuses new objects.
  steps:
    - *owner
    - {<<: *pod, set: {metadata.ownerReferences: [], spec.terminationGracePeriodSeconds: 2}}
    - &delete-namespace {delete: &namespace /api/v1/namespaces/$ns, quiet: true}
    - {get: *a, until: {metadata.deletionGracePeriodSeconds: 2}, pick: *state}
    - {get: *namespace, until: &reported {status.conditions.0.status: "False"}, pick: [status, spec]}
    - {get: *o, pick: *state}
    - {post: *cms, body: {metadata: {name: late}}}
    - *kill
    - &namespace-gone {get: *namespace, until: {code: 404}}

- name: pod-in-its-grace-period-is-not-reported
  why: While a pod has time left to stop, the namespace's conditions tell of nothing that remains.
  steps:
    - {<<: *pod, set: {metadata.ownerReferences: []}}
    - *delete-namespace
    - {get: *namespace, until: *reported, pick: [status, spec]}

- name: pod-with-a-finalizer-holds-the-namespace
  why: A pod that a finalizer holds keeps the other objects from being deleted.
  steps:
    - *owner
    - {<<: *pod, set: {metadata.ownerReferences: [], metadata.finalizers: [example.com/hold], spec.nodeName: ""}}
    - *delete-namespace
    - {get: *namespace, until: *reported, pick: [status, spec]}
    - {get: *o, pick: *state}

- name: namespace-reports-all-that-holds-it
  why: The conditions count the remaining objects by resource and by finalizer.
  steps:
    - {<<: *owner, set: {metadata.finalizers: [example.com/hold, example.com/also]}}
    - {post: /api/v1/namespaces/$ns/secrets, body: {metadata: {name: a, finalizers: [example.com/hold]}}, quiet: true}
    - *claim
    - *delete-namespace
    - {get: *namespace, until: {status.conditions.type=NamespaceFinalizersRemaining.message: "Some content in the namespace has finalizers remaining: example.com/also in 1 resource instances, example.com/hold in 2 resource instances"}, pick: [status, spec]}

- name: finalizer-on-the-namespace-outlasts-its-contents
  why: A namespace with a finalizer in its metadata is emptied and finalized, and goes when that finalizer does.
  steps:
    - *owner
    - {patch: *namespace, body: {metadata: {finalizers: [example.com/hold]}}, quiet: true}
    - *delete-namespace
    - {get: *namespace, until: {spec: {}}, pick: [status, metadata.finalizers]}
    - {get: *o}
    - {patch: *namespace, body: {metadata: {finalizers: null}}, quiet: true}
    - *namespace-gone

- name: namespace-takes-its-workloads
  why: The pods of a Job and a Deployment do not hold a deleted namespace.
  steps:
    - {post: /apis/batch/v1/namespaces/$ns/jobs, body: {metadata: {name: a}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: "app:1"}]}}}}, quiet: true}
    - {post: /apis/apps/v1/namespaces/$ns/deployments, body: {metadata: {name: a}, spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: "app:1"}]}}}}, quiet: true}
    - {get: /api/v1/namespaces/$ns/pods, until: {items.*.status.phase: [Pending, Pending]}, quiet: true}
    - *delete-namespace
    - *namespace-gone

- name: service-takes-its-endpoints
  why: The Endpoints of a Service's name go when the Service does, with no owner reference, and not in a dry run.
  steps:
    - &service {post: /api/v1/namespaces/$ns/services, body: {metadata: {name: a}, spec: {ports: [{port: 80}]}}, quiet: true}
    - &endpoints {post: /api/v1/namespaces/$ns/endpoints, body: {metadata: {name: a}}, quiet: true}
    - {delete: "/api/v1/namespaces/$ns/services/a?dryRun=All", quiet: true}
    - &look {get: /api/v1/namespaces/$ns/endpoints/a, pick: *state}
    - &delete-service {delete: /api/v1/namespaces/$ns/services/a, quiet: true}
    - *look
    - {<<: *service, set: {metadata.finalizers: [example.com/hold]}}
    - *endpoints
    - *delete-service
    - *look
    - {patch: /api/v1/namespaces/$ns/services/a, body: {metadata: {finalizers: null}}, quiet: true}
    - *look
