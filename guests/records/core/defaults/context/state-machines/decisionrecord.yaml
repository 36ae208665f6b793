apiVersion: processkit.projectious.work/v2
kind: StateMachine
metadata:
  id: SM-decisionrecord
spec:
  initial: proposed
  terminal: [rejected, superseded]
  states:
    proposed:
      transitions: [{to: accepted}, {to: rejected}]
    accepted:
      transitions: [{to: superseded}]
    rejected:
      transitions: []
    superseded:
      transitions: []
