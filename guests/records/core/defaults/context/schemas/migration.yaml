apiVersion: processkit.projectious.work/v2
kind: Schema
metadata:
  id: SCHEMA-migration
  target_kind: Migration
spec:
  description: A planned change to the project's own files.
  id_prefix: MIG
  default_directory: context/migrations
  known_kinds: [
    source-upgrade, schema-extension, data-fix, runtime, content]
  spec_schema:
    type: object
    required: [source, state]
    properties:
      source: {type: string}
      state: {type: string}
      summary: {type: string}
      affected_files: {type: array, items: {type: object, required: [path]}}
