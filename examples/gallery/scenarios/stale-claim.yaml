description: An app that asks for storage gets a claim.
steps:
  - apply: {apiVersion: gallery.example.com/v1, kind: App, metadata: {name: a}, spec: {storage: false}}
  - absent: pvc/a-data
  - patch: app/a
    with: {spec: {storage: true}}
  - expect: pvc/a-data
