apiVersion: processkit.projectious.work/v2
kind: Schema
metadata:
  id: SCHEMA-discussion
  target_kind: Discussion
spec:
  description: An open question, and the decisions that came of it.
  id_prefix: DISC
  default_directory: context/discussions
  spec_schema:
    type: object
    required: [question, state]
    properties:
      question: {type: string, minLength: 1}
      state: {type: string}
      participants: {type: array, items: {type: string, pattern: '^(ACTOR|TEAMMEMBER)-[A-Za-z0-9_-]+$'}}
      related: {type: array, items: {type: string, pattern: '^DISC-[A-Za-z0-9_-]+$'}}
      outcomes: {type: array, items: {type: string, pattern: '^DEC-[A-Za-z0-9_-]+$'}}
