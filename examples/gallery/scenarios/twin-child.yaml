description: An app gets one child.
steps:
  - apply: {apiVersion: gallery.example.com/v1, kind: App, metadata: {name: a}, spec: {}}
  - expect: app/a
    to: {status: {phase: Ready}}
  - expect: configmaps
    count: 1
