apiVersion: processkit.projectious.work/v2
kind: StateMachine
metadata:
  id: SM-note
spec:
  initial: captured
  terminal: [promoted, archived]
  states:
    captured:
      transitions: [{to: reviewing}, {to: archived}]
    reviewing:
      transitions: [{to: permanent}, {to: promoted}, {to: archived}, {to: captured}]
    permanent:
      transitions: [{to: promoted}, {to: reviewing}, {to: archived}]
    promoted:
      transitions: []
    archived:
      transitions: []
