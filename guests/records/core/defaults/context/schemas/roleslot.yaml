apiVersion: processkit.projectious.work/v2
kind: Schema
metadata:
  id: SCHEMA-roleslot
  target_kind: RoleSlot
spec:
  description: A place for one member in a role, within a scope.
  id_prefix: SLOT
  default_directory: context/roleslots
  spec_schema:
    type: object
    required: [scope, role, seniority, rank, state, rationale, created]
    properties:
      scope: {type: string, pattern: '^SCOPE-[A-Za-z0-9_-]+$'}
      role: {type: string, pattern: '^ROLE-[A-Za-z0-9_-]+$'}
      seniority: {enum: [junior, specialist, expert, senior, principal]}
      rank: {type: integer, minimum: 1}
      state: {type: string}
      rationale: {type: string, minLength: 1}
