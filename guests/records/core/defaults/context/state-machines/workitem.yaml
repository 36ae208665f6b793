apiVersion: processkit.projectious.work/v2
kind: StateMachine
metadata:
  id: SM-workitem
spec:
  initial: backlog
  terminal: [done, cancelled]
  states:
    backlog:
      transitions: [{to: in-progress}, {to: cancelled}]
    in-progress:
      transitions: [{to: review}, {to: blocked}, {to: backlog}, {to: cancelled}]
    blocked:
      transitions: [{to: in-progress}, {to: backlog}, {to: cancelled}]
    review:
      transitions: [{to: done}, {to: in-progress}, {to: cancelled}]
    done:
      transitions: []
    cancelled:
      transitions: []
