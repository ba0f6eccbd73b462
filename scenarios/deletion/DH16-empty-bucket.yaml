description: An empty bucket without tags that was there before the object is somebody else's.
tags: [deletion, DH16]
include: [_strangers-bucket.yaml]
services:
  s3: {buckets: {shoot: {}}}
