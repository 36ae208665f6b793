version: 1
template: software_company_default

actors:
  engineer: [author]
  lead: [author, reviewer]

# Each example starts with a ticket, and a branch that is proposed as its fix.
before:
  - call: jira_create_issue
    as: lead
    with:
      fields: { project: { key: PROD }, summary: The cart is wrong, issuetype: { name: Bug } }
    keep: issue
  - call: github_create_commit
    as: engineer
    with: { owner: acme, repo: product, author: engineer, message: Start, files: { cart: wrong } }
    keep: base
  - call: github_create_branch
    as: engineer
    with: { owner: acme, repo: product, name: main, head_sha: "${base.sha}" }
  - call: github_create_branch
    as: engineer
    with: { owner: acme, repo: product, name: fix, head_sha: "${base.sha}" }
  - call: github_create_or_update_file
    as: engineer
    with: { owner: acme, repo: product, branch: fix, path: total, message: Mend the cart, content: right }
  - complete: propose
    as: engineer
    facts: { ticket: "${issue.key}", branch: fix, title: Mend the cart }
    expect: { events: [change-proposed, review-requested], open: [review] }

examples:
  - name: An approved change is merged and its ticket closed
    steps:
      - &approval
        complete: review
        as: lead
        facts: { verdict: approve }
        expect: { events: [change-approved], open: [merge] }
      - complete: merge
        as: engineer
        expect: { refused: Merge the pull request first. }
      - call: github_merge_pull_request
        as: engineer
        with: { owner: acme, repo: product, pull_number: "${pull.number}", sha: "${reviewed.head.sha}" }
      - complete: merge
        as: engineer
        expect: { events: [change-merged, change-shipped], status: completed }
      - call: jira_get_issue
        as: lead
        with: { issueIdOrKey: "${ticket}" }
        expect:
          result: { fields: { status: { name: Done } } }

  - name: Nobody merges before the review
    steps:
      - call: github_merge_pull_request
        as: engineer
        with: { owner: acme, repo: product, pull_number: "${pull.number}" }
        expect: { refused: gated }

  - name: Whoever revises a change may not approve it
    steps:
      - complete: review
        as: lead
        facts: { verdict: request-changes }
        expect: { events: [changes-requested], open: [revise] }
      - complete: revise
        as: lead
        facts: { note: I have mended it myself. }
        expect: { events: [change-revised], open: [review] }
      - complete: review
        as: lead
        facts: { verdict: approve }
        expect: { refused: may not complete }

  - name: A push after the approval goes back to review
    steps:
      - *approval
      - call: github_create_or_update_file
        as: engineer
        with: { owner: acme, repo: product, branch: fix, path: extra, message: One more thing, content: unreviewed }
      - complete: merge
        as: engineer
        expect: { events: [change-revised], open: [review] }
