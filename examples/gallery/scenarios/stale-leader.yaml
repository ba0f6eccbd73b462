description: An app that is ready has its rows, whichever replica loaded them.
replicas: 2
steps:
  - apply: {apiVersion: gallery.example.com/v1, kind: App, metadata: {name: a}, spec: {}}
  - expect: app/a
    to: {status: {phase: Ready}}
  - expect: configmap/a-table
    to: {data: {rows: loaded}}
