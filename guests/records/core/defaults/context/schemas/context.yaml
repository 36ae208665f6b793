apiVersion: processkit.projectious.work/v2
kind: Schema
metadata:
  id: SCHEMA-context
  target_kind: Context
spec:
  description: Background that everyone should know. It is written by hand.
  id_prefix: CTX
  default_directory: context
  spec_schema:
    type: object
    required: [description]
    properties:
      description: {type: string, minLength: 1}
