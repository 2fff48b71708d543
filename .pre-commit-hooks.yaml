- id: augspec-check
  name: augspec check
  description: Checks augspec pipelines. Set `files` to where yours are.
  entry: augspec check
  language: python
  types: [yaml]
  files: ^pipelines?(/|\.ya?ml$)
