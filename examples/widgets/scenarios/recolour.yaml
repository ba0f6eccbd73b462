description: The config follows the widget's colour, and goes when the widget does.
tags: [widgets]
steps:
  - apply: fixtures/widget.yaml
  - expect: configmap/a-config
    to: {data: {colour: red}}
  - patch: widget/a
    with: {spec: {colour: blue}}
  - expect: configmap/a-config
    to: {data: {colour: blue}}
  - delete: widget/a
  - absent: configmap/a-config
