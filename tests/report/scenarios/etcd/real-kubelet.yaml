description: Skipped on the fake.
tags: [C3]
kubelet: real
steps:
  - absent: pods
