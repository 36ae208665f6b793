# Scenarios for capabilities that the server does not declare.
server:
  # logging
  - logging-set-level
  - tools-call-with-logging
  # completions
  - completion-complete
  # resources
  - resources-list
  - resources-read-text
  - resources-read-binary
  - resources-templates-read
  - resources-subscribe
  - resources-unsubscribe
