# `stagehost test` runs each of these in a throw-away environment.
version: 1

actors:
  assistant: [support]
  supervisor: [manager]

files:
  data/orders.json:
    - { id: A-1001, item: Desk lamp, total: 39.9 }
    - { id: A-1002, item: Office chair, total: 1249 }
  data/refunds.json: []

examples:
  - name: A small refund is paid at once
    steps:
      - complete: request
        as: assistant
        facts: { order-id: A-1001, amount: 39.9, reason: Flickers }
        expect:
          events: [refund-requested, refund-approved, refund-paid]
          files:
            data/refunds.json: [{ order: A-1001, amount: 39.9 }]
      - complete: notify
        as: assistant
        facts: { message: Your refund is on its way. }
        expect: { status: completed }

  - name: A large refund waits for a manager
    steps:
      - &large-request
        complete: request
        as: assistant
        facts: { order-id: A-1002, amount: "$1,000", reason: Arrived broken }
        expect:
          open: [approve]
          facts: { amount: 1000 }
      - complete: approve
        as: assistant
        facts: { verdict: approve }
        expect: { refused: manager }
      - complete: approve
        as: supervisor
        facts: { verdict: approve }
        expect: { events: [refund-approved, refund-paid] }

  - name: A manager may decline
    steps:
      - *large-request
      - complete: approve
        as: supervisor
        facts: { verdict: decline }
        expect:
          events: [refund-declined]
          files: { data/refunds.json: [] }

  - name: After two days with no verdict it is declined
    steps:
      - *large-request
      - advance: 47h
        expect: { events: [] }
      - advance: 1h
        expect: { events: [refund-declined], open: [notify] }

  - name: An unknown order is declined
    steps:
      - complete: request
        as: assistant
        facts: { order-id: A-9999, amount: 10, reason: Never came }
        expect:
          events: [refund-requested, refund-declined]
          facts: { note: There is no order A-9999. }

  - name: More than the order came to is declined
    steps:
      - complete: request
        as: assistant
        facts: { order-id: A-1001, amount: 40, reason: Flickers }
        expect: { events: [refund-requested, refund-declined] }

  - name: An amount of zero is refused
    steps:
      - complete: request
        as: assistant
        facts: { order-id: A-1001, amount: 0, reason: Flickers }
        expect: { refused: above zero }
