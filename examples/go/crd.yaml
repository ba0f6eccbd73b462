apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sandboxes.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Sandbox, plural: sandboxes}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [image]
              properties:
                image:
                  type: string
                  x-kubernetes-validations: [{rule: self == oldSelf, message: the image cannot be changed}]
                ttl: {type: string, pattern: '^([0-9]+[hms])+$'}
            status:
              type: object
              properties:
                phase: {type: string, enum: [Starting, Running, Expired]}
