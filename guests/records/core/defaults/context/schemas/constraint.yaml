apiVersion: processkit.projectious.work/v2
kind: Schema
metadata:
  id: SCHEMA-constraint
  target_kind: Constraint
spec:
  description: A limit that the project keeps to. It is written by hand.
  id_prefix: CONST
  default_directory: context/constraints
  spec_schema:
    type: object
    required: [name, description]
    properties:
      name: {type: string, minLength: 1}
      description: {type: string}
