apiVersion: processkit.projectious.work/v2
kind: Schema
metadata:
  id: SCHEMA-binding
  target_kind: Binding
spec:
  description: A tie between two records, perhaps for a scope or a time.
  id_prefix: BIND
  default_directory: context/bindings
  known_types: [
    role-assignment, role-slot-fill, model-assignment, work-assignment, process-gate, policy-application,
    budget-application, time-window]
  spec_schema:
    type: object
    required: [type, subject, target]
    properties:
      type: {type: string}
      subject: {type: string, minLength: 1}
      target: {type: string, minLength: 1}
      scope: {type: string, pattern: '^SCOPE-[A-Za-z0-9_-]+$'}
      conditions: {type: object}
