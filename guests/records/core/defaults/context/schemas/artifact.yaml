apiVersion: processkit.projectious.work/v2
kind: Schema
metadata:
  id: SCHEMA-artifact
  target_kind: Artifact
spec:
  description: A document or other product, or a pointer to one.
  id_prefix: ART
  default_directory: context/artifacts
  known_kinds: [
    document, design, dataset, build, diagram, spec, url, other, agent-card, agent-ids-rule, cost-policy, eval-spec,
    image-provenance-policy, model-profile, model-spec, process-definition, schedule-rule]
  spec_schema:
    type: object
    required: [name, kind]
    properties:
      name: {type: string, minLength: 1}
      kind: {type: string}
      location: {type: string}
      owner: {type: string, pattern: '^(ACTOR|TEAMMEMBER)-[A-Za-z0-9_-]+$'}
      tags: {type: array, items: {type: string}}
