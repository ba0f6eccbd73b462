operator: ./sandbox-controller
crds: crd.yaml
role: role.yaml
