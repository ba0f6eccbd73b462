description: A bucket with its name as a tag, and the cluster tag of another cluster, is somebody else's.
tags: [deletion, DH16]
include: [_strangers-bucket.yaml]
services:
  s3: {buckets: {shoot: {tags: {Name: shoot, kubernetes.io/cluster/other: "1"}, objects: {theirs: data}}}}
