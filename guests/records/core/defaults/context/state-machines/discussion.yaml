apiVersion: processkit.projectious.work/v2
kind: StateMachine
metadata:
  id: SM-discussion
spec:
  initial: active
  terminal: [archived]
  states:
    active:
      transitions: [{to: resolved}, {to: archived}]
    resolved:
      transitions: [{to: active}, {to: archived}]
    archived:
      transitions: []
