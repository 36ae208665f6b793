apiVersion: processkit.projectious.work/v2
kind: Schema
metadata:
  id: SCHEMA-team-member
  target_kind: TeamMember
spec:
  description: A lasting member of the team, with a folder of their own.
  id_prefix: TEAMMEMBER
  default_directory: context/team-members
  spec_schema:
    type: object
    required: [type, name, slug]
    properties:
      type: {enum: [human, ai-agent, service, consultant]}
      name: {type: string, minLength: 1, maxLength: 200}
      slug: {type: string, pattern: '^[a-z][a-z0-9-]*$'}
      default_role: {type: string, pattern: '^ROLE-[A-Za-z0-9_-]+$'}
      default_seniority: {enum: [junior, specialist, expert, senior, principal]}
      engaged_for: {type: string, pattern: '^SCOPE-[A-Za-z0-9_-]+$'}
      active: {type: boolean}
