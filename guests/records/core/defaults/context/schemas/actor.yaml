apiVersion: processkit.projectious.work/v2
kind: Schema
metadata:
  id: SCHEMA-actor
  target_kind: Actor
spec:
  description: A person, agent or service that takes part.
  id_prefix: ACTOR
  default_directory: context/actors
  spec_schema:
    type: object
    required: [type, name]
    properties:
      type: {enum: [human, ai-agent, service]}
      name: {type: string, minLength: 1, maxLength: 200}
      expertise: {type: array, items: {type: string}}
      roles: {type: array, items: {type: string, pattern: '^ROLE-[A-Za-z0-9_-]+$'}}
      active: {type: boolean}
