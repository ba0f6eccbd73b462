description: &markup </pre></details><img src=x onerror="document.title='injected'"><script>document.title='injected'</script>
tags: [*markup]
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {text: *markup}}
  - expect: configmap/a
    to: {data: {text: plain}}
