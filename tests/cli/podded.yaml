apiVersion: apps/v1
kind: Deployment
metadata: {name: cat-operator, namespace: cats}
spec:
  selector: {matchLabels: {app: cats}}
  template:
    metadata: {labels: {app: cats}}
    spec:
      serviceAccountName: keeper
      containers:
        - {name: kube-rbac-proxy, image: proxy}
        - name: main
          image: cats
          command: [python3, /app/podded.py, --certs=/etc/cats/tls]
          args: [--config=/etc/cats, --port=$(PORT)]
          ports: [{name: https, containerPort: 19443}]
          env:
            - {name: PORT, value: "19443"}
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
          volumeMounts:
            - {name: tls, mountPath: /etc/cats/tls}
            - {name: config, mountPath: /etc/cats}
      volumes:
        - {name: tls, secret: {secretName: tls}}
        - {name: config, configMap: {name: names}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: keeper}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: names}, data: {name: tom, colour: red}}
---
apiVersion: v1
kind: Service
metadata: {name: hook}
spec: {selector: {app: cats}, ports: [{port: 443, targetPort: https}]}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: hook}
spec: {secretName: tls, dnsNames: [hook.cats.svc]}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: unknown-to-the-cluster}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: cats, annotations: {cert-manager.io/inject-ca-from: cats/hook}}
webhooks:
  - name: name.example.com
    clientConfig: {service: {namespace: cats, name: hook}}
    rules: [{apiGroups: [example.com], apiVersions: [v1], resources: [cats], operations: [CREATE]}]
    admissionReviewVersions: [v1]
    sideEffects: None
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: keeper}
rules:
  - {apiGroups: [example.com], resources: [cats], verbs: [list, watch]}
  - {apiGroups: [""], resources: [configmaps, secrets], verbs: [get, watch, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: keeper}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: keeper}
subjects: [{kind: ServiceAccount, name: keeper, namespace: cats}]
