version: "1.0"
permissions:
  network:
    allow: [{ host: "*.example.com" }]
    deny: [{ host: admin.example.com }]
  storage:
    allow: [{ uri: "fs://café", access: [read] }]
  resources:
    limits: { memory: 512Mi }
