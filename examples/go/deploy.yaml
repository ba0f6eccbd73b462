# With crd.yaml and role.yaml, this installs the controller in a cluster that has cert-manager.
apiVersion: v1
kind: Namespace
metadata: {name: sandbox-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: sandbox-controller, namespace: sandbox-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: sandbox-controller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sandbox-controller}
subjects: [{kind: ServiceAccount, name: sandbox-controller, namespace: sandbox-system}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: sandbox-controller, namespace: sandbox-system}
spec:
  selector:
    matchLabels: {app: sandbox-controller}
  template:
    metadata:
      labels: {app: sandbox-controller}
    spec:
      serviceAccountName: sandbox-controller
      containers:
        - name: controller
          image: sandbox-controller
          args: [--leader-elect, --webhook-cert-dir=/etc/webhook]
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          ports: [{name: webhook, containerPort: 9443}]
          volumeMounts: [{name: certificate, mountPath: /etc/webhook, readOnly: true}]
      volumes: [{name: certificate, secret: {secretName: webhook-certificate}}]
---
apiVersion: v1
kind: Service
metadata: {name: webhook, namespace: sandbox-system}
spec:
  selector: {app: sandbox-controller}
  ports: [{port: 443, targetPort: webhook}]
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: self-signed, namespace: sandbox-system}
spec: {selfSigned: {}}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: webhook, namespace: sandbox-system}
spec:
  secretName: webhook-certificate
  dnsNames: [webhook.sandbox-system.svc]
  issuerRef: {name: self-signed}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: sandbox-controller
  annotations: {cert-manager.io/inject-ca-from: sandbox-system/webhook}
webhooks:
  - name: ttl.sandboxes.example.com
    clientConfig:
      service: {name: webhook, namespace: sandbox-system, path: /admit}
    rules:
      - {apiGroups: [example.com], apiVersions: [v1], resources: [sandboxes], operations: [CREATE, UPDATE]}
    admissionReviewVersions: [v1]
    sideEffects: None
