version: 1

actors:
  dev: [developer]
  tess: [reviewer]

# Each example starts with a work item that is in progress.
before:
  - call: create_workitem
    as: dev
    with: { title: Fix the login form }
    keep: made
  - call: create_gate
    as: tess
    with: { name: tested, description: The tests pass., kind: manual, validator: Run the tests. }
    keep: rule
  - complete: start
    as: dev
    facts: { workitem-id: "${made.id}", gate-id: "${rule.id}" }
    expect: { events: [work-started], open: [work] }
  - call: transition_workitem
    as: dev
    with: { id: "${made.id}", to_state: in-progress }

examples:
  - name: A work item is closed once its gate has passed
    steps:
      - &to-review
        call: transition_workitem
        as: dev
        with: { id: "${made.id}", to_state: review }
      - &hand-in
        complete: work
        as: dev
        expect: { events: [review-requested], open: [sign-off] }
      - complete: sign-off
        as: tess
        facts: { outcome: passed, evidence: All tests pass. }
        expect: { events: [gate-passed, workitem-closed], status: completed }

  - name: A failed gate sends the work back
    steps:
      - *to-review
      - *hand-in
      - complete: sign-off
        as: tess
        facts: { outcome: failed, evidence: Two tests fail. }
        expect: { events: [gate-failed], open: [work] }
      - call: transition_workitem
        as: dev
        with: { id: "${made.id}", to_state: done }
        expect: { refused: transition_workitem }

  - name: Work is handed in only from review
    steps:
      - complete: work
        as: dev
        expect: { refused: Move the work item to review first. }
