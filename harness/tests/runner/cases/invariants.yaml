description: Invariants that hold fail nothing.
always: ["size(objects('configmaps')) <= 2"]
never: [{verb: delete}, {resource: secrets}, {verb: write, namespace: kube-system}, {verb: write, subresource: status}]
steps: [{apply: a.yaml}, {delete: cm/a}]
---
description: An invariant is checked after every write, not only at rest.
x-fails: [does not hold after a write to configmap/a]
always: ["size(objects('configmaps')) != 1"]
steps: [{apply: a.yaml}]
---
description: An invariant that is false from the start fails.
x-fails: [does not hold with the `given` objects]
given: [literal.yaml]
always: ["size(objects('configmaps')) == 0"]
---
description: An invariant need not hold before the first write.
always: ["size(objects('configmaps')) == 1"]
steps: [{apply: literal.yaml}]
---
description: An invariant is checked even if nothing is ever written.
x-fails: [does not hold at the end]
always: ["size(objects('configmaps')) == 1"]
---
description: An invariant can use a name once it is remembered.
x-fails: [this invariant does not hold]
given: [a.yaml]
always: ["objects('cm').exists(one, one.metadata.uid == first.metadata.uid)"]
steps: [{remember: cm/a-copy, as: first}, {delete: cm/a-copy}]
---
description: An invariant that cannot be evaluated fails.
x-fails: [cannot be evaluated]
always: ["objects('cm').all(one, one.data.missing == '')"]
steps: [{apply: a.yaml}]
---
description: A forbidden request fails.
x-fails: ["never may: create configmaps/a-copy"]
never: [{verb: write, resource: cm, name: a-copy}]
steps: [{apply: a.yaml}]
---
description: A `never` sees the request's body and the stored object.
x-fails: ["never may: update configmaps/a-copy", "n1: three"]
given: [a.yaml]
never: [{verb: update, cel: "old.data.n1 == 'two' && request.body.data.n1 == 'three'"}]
steps: [{patch: cm/a, with: {data: {n1: two}}}, {patch: cm/a, with: {data: {n1: three}}}]
