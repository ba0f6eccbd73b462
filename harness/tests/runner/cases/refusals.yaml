description: Each kind of write can be required to fail, which is expectation enough.
crds: [crd.yaml]
given: [{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}]
steps:
  - apply: {apiVersion: example.com/v1, kind: Widget, metadata: {name: x}, spec: {size: -1}}
    refused: {code: 422, message: greater than or equal to 0}
  - {patch: widget/w, with: {spec: {size: -1}}, refused: {code: 422}}
  - {status: widget/w, with: {phase: 1}, refused: {message: must be of type string}}
  - {delete: namespace/default, refused: {}}
  - {patch: widget/w, with: {spec: {size: -2}}, refused: {message: "${string(-2)}"}}
  - {patch: widget/w, with: {spec: {size: 1}}, refused: false}
---
description: A refused manifest is not the last one that was applied.
crds: [crd.yaml]
steps:
  - apply: {apiVersion: example.com/v1, kind: Widget, metadata: {name: w, labels: {a: b}}}
  - {apply: {apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {size: -1}}, refused: true}
  - apply: {apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}
  - {expect: widget/w, to: {metadata: {labels: null}}}
---
description: Every object of the step must be refused.
x-fails: [the cluster accepted this write to configmap/a]
steps:
  - apply: [{apiVersion: v1, kind: ConfigMap, metadata: {name: Big}}, a.yaml]
    refused: {}
---
description: A refusal for another reason fails, and shows the server's.
x-fails: [for another reason (403), may not be deleted, "422", in use]
steps: [{delete: namespace/default, refused: {code: 422, message: in use}}]
---
description: A write to nothing is not a refusal.
x-fails: [configmap/a does not exist]
steps: [{delete: cm/a, refused: {}}]
---
description: A server that fails has not judged the write.
x-fails: [for another reason (500), 400 to 499]
given:
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: {name: gone}
    webhooks:
      - name: gone.example.com
        admissionReviewVersions: [v1]
        sideEffects: None
        clientConfig: {service: {namespace: default, name: missing}}
        rules: [{apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE]}]
steps: [{apply: secret.yaml, refused: {}}]
