# Disagreements that generated sequences found, after shrinking.

- name: first-update-of-a-claim-is-a-write
  why: A new claim is stored without its default phase, so its first update is a write even if it changes nothing.
  managedFields: true
  steps:
    - {post: '/api/v1/namespaces/$ns/persistentvolumeclaims?fieldManager=two', body: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}
    - {patch: '/api/v1/namespaces/$ns/persistentvolumeclaims/a?fieldManager=two', type: json, body: []}

- name: first-update-of-a-job-is-a-write
  why: A job that takes the generated labels is stored without them, so its first update is a write.
  managedFields: true
  steps:
    - {patch: '/apis/batch/v1/namespaces/$ns/jobs/a?fieldManager=kubectl&force=true', type: apply, body: {apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {template: {spec: {containers: [{image: 'a:1', name: a}], restartPolicy: Never}}}}}
    - {patch: '/apis/batch/v1/namespaces/$ns/jobs/a?fieldManager=three', type: apply, body: {apiVersion: batch/v1, kind: Job, metadata: {name: a}}}

- name: first-apply-to-status-names-the-subresource
  why: The owner of what preceded the first apply carries that apply's subresource.
  managedFields: true
  steps:
    - {post: '/apis/policy/v1/namespaces/$ns/poddisruptionbudgets?fieldManager=kubectl', body: {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a}}}
    - {patch: '/apis/policy/v1/namespaces/$ns/poddisruptionbudgets/a?fieldManager=one', type: merge, body: {metadata: {ownerReferences: [{apiVersion: v1, controller: null, kind: ConfigMap, name: x, uid: '1'}]}}}
    - {patch: '/apis/policy/v1/namespaces/$ns/poddisruptionbudgets/a/status?fieldManager=kubectl', type: apply, body: {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a}}}

- name: daemon-set-writer-owns-the-template-generation
  why: An update that leaves out the annotation comes to own it.
  managedFields: true
  steps:
    - {patch: '/apis/apps/v1/namespaces/$ns/daemonsets/a?fieldManager=two', type: apply, body: {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: a}, spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{image: 'a:1', name: a}]}}}}}
    - {put: '/apis/apps/v1/namespaces/$ns/daemonsets/a?fieldManager=one&fieldValidation=Strict', body: {apiVersion: apps/v1, kind: DaemonSet, metadata: {labels: {app: b}, name: a}, spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{args: [x], image: 'a:2', name: a}]}}}}}

- name: item-without-keys-drops-all-owners
  why: An update that leaves a list item without its key removes managedFields.
  managedFields: true
  steps:
    - {patch: '/api/v1/namespaces/$ns/serviceaccounts/a?fieldManager=one', type: apply, body: {apiVersion: v1, kind: ServiceAccount, metadata: {labels: {}, name: a}}}
    - {patch: '/api/v1/namespaces/$ns/serviceaccounts/a?fieldManager=one', type: merge, body: {secrets: [null]}}

- name: item-without-keys-blocks-apply
  why: An object with such an item cannot be applied to.
  managedFields: true
  steps:
    - {patch: '/api/v1/namespaces/$ns/serviceaccounts/a?fieldManager=one', type: apply, body: {apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}}
    - {patch: '/api/v1/namespaces/$ns/serviceaccounts/a?fieldManager=one', type: merge, body: {secrets: [{name: null}]}}
    - {patch: '/api/v1/namespaces/$ns/serviceaccounts/a?fieldManager=two', type: apply, body: {apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}}

- name: applied-null-reaches-validation
  why: Unlike any other write, an apply to a custom resource keeps its nulls, and so does a map that it empties.
  steps:
    - crd: {schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer}, tags: {type: array, items: {type: string}}}}}}}
    - {patch: &widget "/apis/$group/v1/namespaces/$ns/widgets/a?fieldManager=one", type: apply, body: &w {apiVersion: $group/v1, kind: Widget, metadata: {name: a}}, set: {spec.tags: null}}
    - {patch: *widget, type: apply, body: *w, set: {spec.size: null}}
    - {patch: *widget, type: apply, body: *w, set: {spec.size: 2}, pick: [spec]}
    - {patch: *widget, type: apply, body: *w, set: {spec.size: null}, pick: [spec]}
    - {patch: *widget, type: apply, body: *w, set: {spec: {}}, pick: [spec]}
    - {patch: *widget, type: apply, body: *w, pick: [spec]}

- name: scale-moves-the-ownership-of-replicas
  why: A write to the scale splits an updater's share of the replicas into an entry without a time.
  managedFields: true
  steps:
    - crd: {subresources: {scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}}}
    - {post: "/apis/$group/v1/namespaces/$ns/widgets?fieldManager=one", body: *w, set: {metadata.name: a, spec.size: 1}, quiet: true}
    - {patch: "/apis/$group/v1/namespaces/$ns/widgets/a/scale?fieldManager=two", body: {spec: {replicas: 1}}}
    - &owners {get: /apis/$group/v1/namespaces/$ns/widgets/a, pick: [metadata.managedFields, metadata.resourceVersion]}
    - {patch: "/apis/$group/v1/namespaces/$ns/widgets/a/scale?fieldManager=two", body: {spec: {replicas: 2}}}
    - *owners
    - {patch: "/apis/$group/v1/namespaces/$ns/widgets/a/scale?fieldManager=two", body: {spec: {replicas: 3}}}
    - *owners
