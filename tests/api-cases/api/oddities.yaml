# Where the real server's answer follows from how it is built, not from a rule.

- name: body-in-a-version-that-is-not-served
  why: The server still knows its retired versions, and so says that the versions differ.
  steps:
    - {post: /apis/batch/v1/namespaces/$ns/cronjobs, body: {apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: a}}}
    - {post: /apis/apps/v1/namespaces/$ns/deployments, body: {apiVersion: apps/v1beta2, kind: DaemonSet, metadata: {name: a}}}
    - {post: /apis/batch/v1/namespaces/$ns/jobs, body: {apiVersion: batch/v1beta1, kind: Job, metadata: {name: a}}}

- name: wrong-type-in-an-embedded-struct
  why: The path in the message leaves out the structs that Go embeds.
  steps:
    - {post: /api/v1/namespaces/$ns/pods, body: {metadata: {name: a}, spec: {volumes: [{secret: {optional: a}}]}}}

- name: patch-removes-the-api-version
  why: What is left has none of the kind's fields, and so no name.
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}, data: {a: b}}, quiet: true}
    - {patch: /api/v1/namespaces/$ns/configmaps/a, body: {apiVersion: null}}
    - {post: /apis/coordination.k8s.io/v1/namespaces/$ns/leases, body: {metadata: {name: a}}, quiet: true}
    - {patch: /apis/coordination.k8s.io/v1/namespaces/$ns/leases/a, type: json, body: [{op: remove, path: /apiVersion}]}

- name: dry-put-that-creates-echoes-its-version
  why: Nothing is stored, so nothing replaces the resourceVersion that was sent.
  steps:
    - {put: "/api/v1/namespaces/$ns/limitranges/a?dryRun=All", body: {metadata: {name: a, resourceVersion: "5"}}, pick: [metadata.resourceVersion]}

- name: apply-to-a-custom-scale-fails
  why: The server cannot convert the Scale, whoever owns the count. Only a conflict is found sooner.
  steps:
    - &crd
      crd:
        subresources: {status: {}, scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}}
        schema: {type: object, properties: {spec: &sized {type: object, properties: {size: {type: integer}}}, status: *sized}}
    - {post: &widgets /apis/$group/v1/namespaces/$ns/widgets, body: &widget {apiVersion: $group/v1, kind: Widget, metadata: {name: a}, spec: {}}, quiet: true}
    - &scale
      patch: /apis/$group/v1/namespaces/$ns/widgets/a/scale?fieldManager=m&force=true
      type: apply
      body: {apiVersion: autoscaling/v1, kind: Scale, metadata: {name: a}, spec: {replicas: 3}}
      pick: [spec]
    - {patch: /apis/$group/v1/namespaces/$ns/widgets/a, body: {spec: {size: 1}}, quiet: true}
    - *scale
    - &unforced {<<: *scale, patch: "/apis/$group/v1/namespaces/$ns/widgets/a/scale?fieldManager=m"}
    - {patch: "/apis/$group/v1/namespaces/$ns/widgets/a?fieldManager=other&force=true", type: apply, body: {<<: *widget, spec: {size: 2}}, quiet: true}
    - *scale
    - *unforced

- name: null-status-is-applied-where-there-is-none
  why: An apply of a null status passes while the object has no status, and is refused once it has an empty one.
  steps:
    - *crd
    - {post: *widgets, body: *widget, quiet: true}
    - &null-status {patch: "/apis/$group/v1/namespaces/$ns/widgets/a/status?fieldManager=m&force=true", type: apply, body: {<<: *widget, status: null}, pick: [status]}
    - {patch: /apis/$group/v1/namespaces/$ns/widgets/a/status, body: {status: {}}, quiet: true}
    - *null-status

- name: wrong-type-in-an-ignored-part-drops-the-owners
  why: Owners are tracked before the ignored part is dropped, and that fails on a value of the wrong type.
  managedFields: true
  steps:
    - *crd
    - {post: *widgets, body: {<<: *widget, metadata: {name: b}, status: {size: x}}, pick: [metadata.managedFields]}
    - {post: *widgets, body: *widget, quiet: true}
    - {patch: /apis/$group/v1/namespaces/$ns/widgets/a/status, body: {spec: {size: x}, status: {size: 1}}, pick: [metadata.managedFields]}

- name: item-with-a-null-key-ends-tracking
  why: After an apply of such an item the next apply fails, and an update drops the owners.
  managedFields: true
  steps:
    - &keyless
      patch: /api/v1/namespaces/$ns/serviceaccounts/a?fieldManager=m
      type: apply
      body: {apiVersion: v1, kind: ServiceAccount, metadata: {name: a}, secrets: [{name: null}]}
      pick: [secrets]
    - {<<: *keyless, set: {secrets: [{name: a}]}}
    - {patch: /api/v1/namespaces/$ns/serviceaccounts/a, body: {metadata: {labels: {a: b}}}, pick: [metadata.managedFields]}

- name: event-forgets-the-owners-of-its-other-group
  why: A write through one API group drops the owners that wrote through the other.
  managedFields: true
  steps:
    - {post: "/api/v1/namespaces/$ns/events?fieldManager=a", body: {metadata: {name: a}, involvedObject: {namespace: $ns}, reason: A}, quiet: true}
    - {patch: "/apis/events.k8s.io/v1/namespaces/$ns/events/a?fieldManager=b", body: {metadata: {labels: {a: b}}}, pick: [metadata.managedFields]}
    - {patch: "/api/v1/namespaces/$ns/events/a?fieldManager=c", body: {reason: B}, pick: [metadata.managedFields]}
