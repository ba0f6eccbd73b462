apiVersion: v1
kind: Namespace
metadata:
  name: understudy-system
  labels: {pod-security.kubernetes.io/enforce: restricted}
