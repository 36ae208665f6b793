apiVersion: processkit.projectious.work/v2
kind: StateMachine
metadata:
  id: SM-migration
spec:
  initial: pending
  terminal: [applied, rejected]
  states:
    pending:
      transitions: [{to: in-progress}, {to: rejected}]
    in-progress:
      transitions: [{to: applied}, {to: pending}, {to: rejected}]
    applied:
      transitions: []
    rejected:
      transitions: []
