operator: kopf run --standalone --all-namespaces repaired.py
crds: crd.yaml
role: role.yaml
