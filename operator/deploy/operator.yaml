apiVersion: apps/v1
kind: Deployment
metadata:
  name: understudy-operator
  namespace: understudy-system
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: understudy-operator}
  template:
    metadata:
      labels: {app.kubernetes.io/name: understudy-operator}
    spec:
      serviceAccountName: understudy-operator
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          image: understudy-operator:0.1.0
          args:
            - --leader-elect
            - --health-address=0.0.0.0:8080
            - --backup-address=0.0.0.0:19999
          env:
            # Scylla's pods copy their sidecar from the image of this container.
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          ports:
            - {name: health, containerPort: 8080}
            - {name: backup, containerPort: 19999}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            timeoutSeconds: 3
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
# Seed members fetch their backup here.
apiVersion: v1
kind: Service
metadata:
  name: etcd-restore-operator
  namespace: understudy-system
spec:
  selector: {app.kubernetes.io/name: understudy-operator}
  ports:
    - {name: backup, port: 19999, targetPort: backup}
