# Lists and maps that are sent empty. Storage does not tell them from absent ones, but some checks before it do.

- name: a-pod-may-not-have-some-fields-even-empty
  why: Overhead, pod-level claims and the metadata of a claim template are refused for being there, in JSON and YAML.
  steps:
    - &pod {post: &pods /api/v1/namespaces/$ns/pods, body: {metadata: {name: a}, spec: &spec {containers: [{name: c, image: app}]}}, quiet: true, set: {spec.overhead: {}}}
    - {<<: *pod, set: {spec.resources: {claims: []}}}
    - <<: *pod
      set:
        spec.volumes:
          - name: v
            ephemeral: {volumeClaimTemplate: {metadata: {labels: {}, finalizers: []}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}
    - {post: *pods, headers: &yaml {content-type: application/yaml}, raw: "metadata: {name: a}\nspec: {overhead: {}, containers: [{name: c, image: app}]}"}
    - {<<: *pod, set: {spec.nodeSelector: {}, spec.volumes: [], spec.containers.0.ports: []}}
    - &debug {patch: /api/v1/namespaces/$ns/pods/a/ephemeralcontainers, body: {spec: {ephemeralContainers: [{name: d, image: app, ports: []}]}}, quiet: true}
    - {<<: *debug, set: {spec.ephemeralContainers: [{name: d, image: app, resources: {limits: {}}, resizePolicy: []}]}}
    - {<<: *debug, set: {spec.ephemeralContainers: [{name: d, image: app, resources: {}, env: []}]}}

- name: an-empty-map-is-a-change-in-any-kind-of-write
  why: An immutable Secret without data may not be sent an empty map, but an immutable ConfigMap's data defaults to one.
  steps:
    - {post: /api/v1/namespaces/$ns/secrets, body: {metadata: {name: a}, immutable: true}, quiet: true}
    - {put: &secret /api/v1/namespaces/$ns/secrets/a, headers: *yaml, raw: "metadata: {name: a}\nimmutable: true\ndata: {}"}
    - {patch: "/api/v1/namespaces/$ns/secrets/a?fieldManager=m", type: apply, raw: "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata: {}", quiet: true}
    - {patch: *secret, type: strategic, body: {data: {}}, quiet: true}
    - {patch: *secret, body: {data: {k: null}}, quiet: true}
    - {patch: *secret, type: json, body: [{op: add, path: /data, value: {}}], quiet: true}
    - {patch: *secret, body: {stringData: {}}, quiet: true}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}, immutable: true}, quiet: true}
    - {patch: &map /api/v1/namespaces/$ns/configmaps/a, body: {data: {}}, quiet: true}
    - {patch: *map, body: {binaryData: {}}, quiet: true}

- name: an-empty-list-in-yaml-raises-a-policys-generation
  why: A NetworkPolicy is compared exactly, unless a default fills the list.
  steps:
    - &apply
      patch: /apis/networking.k8s.io/v1/namespaces/$ns/networkpolicies/a?fieldManager=m
      type: apply
      raw: "apiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nmetadata: {name: a}\nspec: {podSelector: {}, ingress: [{from: []}]}"
      pick: [metadata.generation]
    - *apply
    - &emptied {patch: /apis/networking.k8s.io/v1/namespaces/$ns/networkpolicies/a, body: {spec: {policyTypes: []}}, pick: [metadata.generation]}
    - {<<: *emptied, body: {spec: {podSelector: {matchLabels: {}}}}}

- name: a-refusal-shows-the-empty-value
  why: A message has `[]` or `{}` where that was sent, and `null` where nothing was.
  steps:
    - {post: /apis/apps/v1/namespaces/$ns/deployments, body: {metadata: {name: a}, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {}}, spec: *spec}}}}
    - {post: /apis/networking.k8s.io/v1/namespaces/$ns/ingresses, body: {metadata: {name: a}, spec: {rules: []}}}
    - {post: /api/v1/persistentvolumes, body: {metadata: {name: $ns}, spec: {capacity: {}, accessModes: [ReadWriteOnce], hostPath: {path: /a}}}}
    - post: /apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers
      headers: *yaml
      raw: "metadata: {name: a}\nspec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}, maxReplicas: 2, metrics: [], behavior: {scaleUp: {policies: []}}}"
