apiVersion: processkit.projectious.work/v2
kind: StateMachine
metadata:
  id: SM-roleslot
spec:
  initial: open
  terminal: [closed]
  states:
    open:
      transitions: [{to: filled}, {to: closed}]
    filled:
      transitions: [{to: closed}]
    closed:
      transitions: []
