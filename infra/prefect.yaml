# Every deployment, on the work pool `shardwright`. From the root of the repository:
#
#   prefect worker start --pool shardwright --type process
#   prefect --no-prompt deploy --all --prefect-file infra/prefect.yaml
name: shardwright

# The flows come from the installed package, so there is no code to fetch.
pull: []

definitions:
  work_pool: &pool
    name: shardwright
    job_variables:
      env:
        DO_NOT_TRACK: "1"
        PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"
        # Reports with thumbnails and keys go to the server, wherever it is. With "false", it gets
        # verdicts and counts only.
        SHARDWRIGHT_SHARE_EXAMPLES: "true"
  prepare: &prepare
    entrypoint: shardwright.flows.prepare.prepare
    work_pool: *pool
  scheduled: &scheduled
    name: scheduled
    work_pool: *pool
    build:
      - shardwright.flows.schedule.for_prefect_yaml:
          id: schedule
          file: infra/schedule.yaml
    parameters:
      schedule: "{{ schedule.file }}"

deployments:
  - {<<: *prepare, name: any}
  - {<<: *prepare, name: bigearthnet, parameters: {dataset: bigearthnet}}
  - {<<: *prepare, name: dgs_corpus, parameters: {dataset: dgs_corpus}}
  - {<<: *prepare, name: fashion_mnist, parameters: {dataset: fashion_mnist}}
  - {<<: *prepare, name: imagenet2012, parameters: {dataset: imagenet2012}}
  - {<<: *prepare, name: mnist, parameters: {dataset: mnist}}

  - <<: *scheduled
    entrypoint: shardwright.flows.refresh.refresh
    schedules:
      - slug: refresh
        cron: "{{ schedule.refresh.cron }}"
        timezone: "{{ schedule.refresh.timezone }}"
        active: "{{ schedule.refresh.active }}"

  - <<: *scheduled
    entrypoint: shardwright.flows.audit.audit
    schedules:
      - slug: audit
        cron: "{{ schedule.audit.cron }}"
        timezone: "{{ schedule.audit.timezone }}"
        active: "{{ schedule.audit.active }}"
