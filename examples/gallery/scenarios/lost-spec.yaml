description: A new version replaces the immutable config, and keeps the user's settings.
given:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, immutable: true, data: {version: "1", settings: precious}}
steps:
  - apply: {apiVersion: gallery.example.com/v1, kind: App, metadata: {name: a}, spec: {version: "2"}}
  - expect: configmap/a
    to: {data: {version: "2", settings: precious}}
