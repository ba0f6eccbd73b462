# crds.yaml and namespace.yaml are applied first and apart. Deleting either deletes what users keep under it, and
# `kubectl delete -k` of this folder must delete no data.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [rbac.yaml, operator.yaml]
