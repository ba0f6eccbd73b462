build: go build
operator: ./sandbox-controller
manifests: [crd.yaml, role.yaml, deploy.yaml]
