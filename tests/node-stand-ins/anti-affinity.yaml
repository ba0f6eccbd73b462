description: Where no Node is given, pods that shun each other each get one of the stand-in's.
given:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 3
      selector: &selector {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers: [{name: c, image: app}]
          affinity:
            podAntiAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - {labelSelector: *selector, topologyKey: kubernetes.io/hostname}
steps:
  - expect: deployment/web
    to: {status: {readyReplicas: 3}}
  - expect: pods
    cel: objects('pods').exists_one(pod, pod.spec.nodeName == self.spec.nodeName)
