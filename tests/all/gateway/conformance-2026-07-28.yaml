# Scenarios for capabilities that the server does not declare.
server:
  # resources
  - resources-read-text
  - resources-read-binary
  - resources-templates-read
  - sep-2164-resource-not-found
