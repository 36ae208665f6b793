apiVersion: processkit.projectious.work/v2
kind: Schema
metadata:
  id: SCHEMA-note
  target_kind: Note
spec:
  description: A thought to come back to, or an item in the inbox.
  id_prefix: NOTE
  default_directory: context/notes
  spec_schema:
    type: object
    required: [title, body, type, state]
    properties:
      title: {type: string, minLength: 1, maxLength: 120}
      body: {type: string}
      type: {enum: [fleeting, insight, reference, question]}
      state: {type: string}
      tags: {type: array, items: {type: string}}
      inbox: {type: object, properties: {injection_mode: {enum: [interrupt, ambient, next-cycle]}}}
