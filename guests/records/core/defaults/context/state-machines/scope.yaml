apiVersion: processkit.projectious.work/v2
kind: StateMachine
metadata:
  id: SM-scope
spec:
  initial: planned
  terminal: [completed, cancelled]
  states:
    planned:
      transitions: [{to: active}, {to: cancelled}]
    active:
      transitions: [{to: completed}, {to: cancelled}]
    completed:
      transitions: []
    cancelled:
      transitions: []
