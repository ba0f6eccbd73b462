# The install for OpenShift, which has the CRDs of the upgrade backup already. The operator runs on the masters, since
# etcd's port may be open between those only. Every release of OpenShift gives them the label `master`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../deploy]
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: understudy-operator, namespace: understudy-system}
      spec:
        template:
          spec:
            nodeSelector: {node-role.kubernetes.io/master: ""}
            tolerations:
              - {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
              - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
