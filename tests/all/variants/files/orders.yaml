version: 1
examples:
  - name: A large order from the café is held
    steps:
      - complete: order
        facts: { amount: 1200.5, due: 2026-03-04 }
        expect: { events: [held] }
      - advance: 1h
  - name: A small one passes
    steps:
      - complete: order
        facts: { amount: 5, due: 2026-03-04 }
        expect: { events: [passed] }
