description: An app's record goes when the app does.
steps:
  - apply: {apiVersion: gallery.example.com/v1, kind: App, metadata: {name: a}, spec: {}}
  - expect: configmap/a
  - delete: app/a
  - absent: app/a
  - absent: configmap/a
