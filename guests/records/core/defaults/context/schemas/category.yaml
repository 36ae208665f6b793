apiVersion: processkit.projectious.work/v2
kind: Schema
metadata:
  id: SCHEMA-category
  target_kind: Category
spec:
  description: A way to sort records. It is written by hand.
  id_prefix: CAT
  default_directory: context/categories
  spec_schema:
    type: object
    required: [name, values]
    properties:
      name: {type: string, minLength: 1, maxLength: 100}
      values: {type: array}
