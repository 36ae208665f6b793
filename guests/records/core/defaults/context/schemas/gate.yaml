apiVersion: processkit.projectious.work/v2
kind: Schema
metadata:
  id: SCHEMA-gate
  target_kind: Gate
spec:
  description: A check that work has to pass. Its outcomes are log entries.
  id_prefix: GATE
  default_directory: context/gates
  spec_schema:
    type: object
    required: [name, description, kind, validator]
    properties:
      name: {type: string, minLength: 1, maxLength: 100}
      description: {type: string, minLength: 1}
      kind: {enum: [manual, automated, hybrid]}
      validator: {type: string}
      required_roles: {type: array, items: {type: string, pattern: '^ROLE-[A-Za-z0-9_-]+$'}}
      blocking: {type: boolean}
      evidence_required: {type: boolean}
