apiVersion: processkit.projectious.work/v2
kind: Schema
metadata:
  id: SCHEMA-workitem
  target_kind: WorkItem
spec:
  description: Something to be done.
  id_prefix: BACK
  default_directory: context/workitems
  known_types: [
    task, story, bug, epic, spike, chore, research, process-instance, process-step, sep-handoff]
  spec_schema:
    type: object
    required: [title, state]
    properties:
      title: {type: string, minLength: 1, maxLength: 200}
      state: {type: string}
      type: {type: string}
      priority: {enum: [critical, high, medium, low]}
      assignee: {type: string, pattern: '^(ACTOR|TEAMMEMBER)-[A-Za-z0-9_-]+$'}
      description: {type: string}
      parent: {type: string, pattern: '^BACK-[A-Za-z0-9_-]+$'}
      children: {type: array, items: {type: string, pattern: '^BACK-[A-Za-z0-9_-]+$'}}
      blocks: {type: array, items: {type: string, pattern: '^BACK-[A-Za-z0-9_-]+$'}}
      blocked_by: {type: array, items: {type: string, pattern: '^BACK-[A-Za-z0-9_-]+$'}}
      related_decisions: {type: array, items: {type: string, pattern: '^DEC-[A-Za-z0-9_-]+$'}}
      scope: {type: string}
