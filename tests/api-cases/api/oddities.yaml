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

- name: annotations-that-stand-for-fields
  why: Some annotations are dropped in conversion, and others are validated like the fields that replaced them.
  steps:
    - post: /api/v1/namespaces/$ns/pods?dryRun=All
      body: {metadata: {name: a, annotations: {pod.beta.kubernetes.io/init-containers: "[]", a: b}}, spec: {containers: [{name: c, image: x}]}}
      pick: [metadata.annotations]
    - post: /api/v1/nodes?dryRun=All
      body:
        metadata:
          name: $ns
          annotations: {scheduler.alpha.kubernetes.io/taints: '[{"key":"a"}]', scheduler.alpha.kubernetes.io/preferAvoidPods: '{"preferAvoidPods":[{}]}'}
    - post: /api/v1/namespaces/$ns/services?dryRun=All
      body:
        metadata: {name: a, annotations: {service.kubernetes.io/topology-aware-hints: a, service.kubernetes.io/topology-mode: b}}
        spec: {ports: [{port: 1}]}
    - post: &scalers /apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers?dryRun=All
      body:
        metadata: {name: a, annotations: {autoscaling.alpha.kubernetes.io/conditions: "[]", a: b}}
        spec: &scaler {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}
      pick: [metadata.annotations]
    - post: &old-scalers /apis/autoscaling/v1/namespaces/$ns/horizontalpodautoscalers?dryRun=All
      body: {metadata: {name: a, annotations: {autoscaling.alpha.kubernetes.io/behavior: '{"ScaleUp":{"SelectPolicy":"Min"}}'}}, spec: *scaler}
      pick: [metadata.annotations]
    - post: *old-scalers
      body: {metadata: {name: a, annotations: {autoscaling.alpha.kubernetes.io/metrics: '[{"type":"Pods","pods":{"metricName":"m"}}]'}}, spec: *scaler}

- name: autoscaler-with-an-empty-list-of-policies
  why: Only absent policies get the default, so an empty list is refused.
  steps:
    - {post: *scalers, body: {metadata: {name: a}, spec: {<<: *scaler, behavior: {scaleDown: {policies: []}}}}}

- name: pull-policy-follows-the-grammar-of-references
  why: An image without a tag is always pulled, but only if its name can be parsed.
  steps:
    - post: /api/v1/namespaces/$ns/pods?dryRun=All
      body: {metadata: {name: a}, spec: {containers: [{name: a, image: a__b}, {name: b, image: a___b}, {name: c, image: REG/a}, {name: d, image: a.-b}, {name: e, image: "$repeat(a,64)"}]}}
      pick: [spec.containers.*.imagePullPolicy]

- name: webhook-url-is-parsed-as-go-does
  why: A URL that Go cannot parse is refused with Go's reason, and a scheme may have capitals.
  steps:
    - post: /apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations?dryRun=All
      body:
        metadata: {name: $ns}
        webhooks:
          - &hook {name: a.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: "https://localhost:x/"}}
          - {<<: *hook, name: b.example.com, clientConfig: {url: "HTTPS://localhost:1"}}
          - {<<: *hook, name: c.example.com, clientConfig: {url: "https://@localhost:1"}}
          - {<<: *hook, name: d.example.com, clientConfig: {url: "//localhost:1"}}
          - {<<: *hook, name: e.example.com, clientConfig: {url: "https:a"}}
