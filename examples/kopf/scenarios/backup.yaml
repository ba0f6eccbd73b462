description: A Backup starts one Job, and names it in its status.
always:
  - size(objects('jobs')) <= 1
steps:
  - apply: {apiVersion: example.com/v1, kind: Backup, metadata: {name: nightly}, spec: {database: shop}}
  - expect: backup/nightly
    cel: has(self.status.job) && objects('jobs').exists(job, job.metadata.name == self.status.job)
