# The upgrade waits for a backup from the start.
include: [_base.yaml]
given: [fixtures/waiting.yaml]
