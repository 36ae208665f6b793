apiVersion: processkit.projectious.work/v2
kind: Schema
metadata:
  id: SCHEMA-logentry
  target_kind: LogEntry
spec:
  description: Something that happened. No tool edits one.
  id_prefix: LOG
  default_directory: context/logs
  known_event_types: [
    milestone, actor.created, actor.updated, actor.deactivated, agent_card.projected, artifact.created,
    artifact.updated, binding.created, binding.updated, binding.ended, binding.role-assigned,
    context_archive.created, decision.created, decision.transitioned, decision.superseded, discussion.opened,
    discussion.transitioned, eval.bound, eval.judge.calibrated, eval.spec.created, gate.created, gate.updated,
    gate.emergency-updated, gate.passed, gate.failed, gate.waived, inbox.captured, inbox.claimed, inbox.completed,
    inbox.failed, migration.transitioned, migration.applied, migration.rejected, migration.filename-normalized,
    migration.v2-context-converted, note.created, process.instance.created, release.published, role.created,
    role.updated, role_slot.created, role_slot.filled, role_slot.closed, scope.created, scope.transitioned,
    scope.archive-moved, security.agent_ids_rule_projected, security.tetragon_policy_projected, sep.handoff.created,
    session.started, session.handover, session.ended, team_member.created, team_member.updated,
    team_member.deactivated, team_member.auto_deactivated, team_member.reactivated, team_member.exported,
    team_member.imported, team_member.active_interlocutor_set, team_member.claude_subagent_exported,
    team_member.claude_subagents_exported, team_member.runtime_launched, team_member.runtime_stopped,
    workitem.created, workitem.updated, workitem.transitioned, workitem.archive-moved, workitem.note]
  spec_schema:
    type: object
    required: [event_type, actor, timestamp]
    properties:
      event_type: {type: string}
      actor: {type: string, minLength: 1}
      timestamp: {type: string}
      summary: {type: string}
      subject: {type: string}
      details: {type: object}
