apiVersion: processkit.projectious.work/v2
kind: Schema
metadata:
  id: SCHEMA-role
  target_kind: Role
spec:
  description: 'A set of duties. It grants nothing: permissions are in stagehost.toml.'
  id_prefix: ROLE
  default_directory: context/roles
  spec_schema:
    type: object
    required: [name, description]
    properties:
      name: {type: string, minLength: 1, maxLength: 100}
      description: {type: string, minLength: 1}
      responsibilities: {type: array, items: {type: string}}
      skills_required: {type: array, items: {type: string}}
      default_scope: {enum: [project, sprint, permanent]}
