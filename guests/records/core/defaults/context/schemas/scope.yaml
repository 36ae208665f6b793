apiVersion: processkit.projectious.work/v2
kind: Schema
metadata:
  id: SCHEMA-scope
  target_kind: Scope
spec:
  description: A stretch of work, such as a sprint or a release.
  id_prefix: SCOPE
  default_directory: context/scopes
  spec_schema:
    type: object
    required: [name, kind, state]
    properties:
      name: {type: string, minLength: 1, maxLength: 200}
      kind: {enum: [sprint, milestone, quarter, project, release, other]}
      state: {type: string}
      goals: {type: array, items: {type: string}}
      parent: {type: string, pattern: '^SCOPE-[A-Za-z0-9_-]+$'}
