description: An app turns ready, and has its config.
steps:
  - apply: {apiVersion: gallery.example.com/v1, kind: App, metadata: {name: a}, spec: {}}
  - expect: app/a
    to: {status: {phase: Ready}}
  - expect: configmap/a-config
