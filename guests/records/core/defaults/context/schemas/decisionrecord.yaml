apiVersion: processkit.projectious.work/v2
kind: Schema
metadata:
  id: SCHEMA-decisionrecord
  target_kind: DecisionRecord
spec:
  description: What was decided, and why.
  id_prefix: DEC
  default_directory: context/decisions
  spec_schema:
    type: object
    required: [title, state, decision]
    properties:
      title: {type: string, minLength: 1, maxLength: 200}
      state: {type: string}
      decision: {type: string, minLength: 1}
      alternatives: {type: array, items: {type: object, required: [option]}}
      deciders: {type: array, items: {type: string, pattern: '^(ACTOR|TEAMMEMBER)-[A-Za-z0-9_-]+$'}}
      related_workitems: {type: array, items: {type: string, pattern: '^BACK-[A-Za-z0-9_-]+$'}}
