//! Who may delegate what, and how much.

use guildhall_config::{Config, StopGate, TurnGate, nearest};
use guildhall_domain::TaskId;
use guildhall_policy::ToolPolicy;
use guildhall_proto::common::Turn;
use guildhall_proto::stamp;
use guildhall_proto::workflow::{GateClass, HandOff, Task, TaskState};
use guildhall_store::clock::later;
use guildhall_store::workflow::tasks;
use guildhall_store::{Commit, retry_on_conflict};
use jiff::{SignedDuration, Timestamp};
use tonic::Status;

use super::records;
use crate::engine::{Engine, Error, Result};
use crate::names::digest;

const MAX_TEXT_BYTES: usize = 32 * 1024;
pub const MAX_PATHS: usize = 200;
pub const MAX_CHECKS: usize = 10;
/// Ends a chain of delegations that no budget would end, because its model costs nothing.
const MAX_HOPS: u32 = 24;

pub async fn spawn(engine: &Engine, request_id: &str, parent: &Turn, hand_off: HandOff) -> Result<Task> {
    let snapshot = engine.feed.at_least(parent.config_version).await?;
    let id = TaskId::from(digest([request_id]));
    retry_on_conflict(|| async {
        if let Some(first) = tasks::load(&engine.store, &id).await? {
            return Ok(first);
        }
        let (admitted, max_children) = admit(snapshot.config(), parent, hand_off.clone())?;
        let task = new_task(snapshot.config(), &id, parent, admitted, engine.clock.now())?;
        let mut commit = Commit::new();
        let open = tasks::count_children(&engine.store, &mut commit, &parent.session_id()).await?;
        if open >= max_children {
            let refusal = format!(
                "this session has {open} open tasks, and subagents.maxChildrenPerAgent is {max_children}; \
                 wait for one to end"
            );
            return Err(Status::resource_exhausted(refusal).into());
        }
        records::add(&mut commit, &task);
        commit.run(&engine.store).await?;
        Ok(task)
    })
    .await
}

/// The hand-off with its doer filled in, and how many tasks the session may have open.
fn admit(config: &Config, parent: &Turn, mut hand_off: HandOff) -> Result<(HandOff, u32)> {
    let denied = |message: String| Error::from(Status::permission_denied(message));
    let agent =
        config.agent(&parent.agent_id).ok_or_else(|| denied(format!("there is no agent {:?}", parent.agent_id)))?;
    let (own, shared, path) = (&agent.subagents, &config.agents.defaults.subagents, config.agent_path(&agent.id));
    if hand_off.agent_id.is_empty() {
        hand_off.agent_id.clone_from(&agent.id);
    }
    // A doer that hands a part of its task to itself writes the paths as it does its own.
    if hand_off.agent_id == agent.id && hand_off.cwd.is_empty() {
        hand_off.cwd.clone_from(&parent.cwd);
    }
    let doer = &hand_off.agent_id;
    if !config.may_spawn(agent, doer) {
        return Err(denied(format!("{} may not spawn {doer:?}: it is not in {path}.subagents.allowAgents", agent.id)));
    }
    let cause = parent.cause.clone().unwrap_or_default();
    let max_depth = own.max_spawn_depth.or(shared.max_spawn_depth).unwrap_or(1);
    if cause.spawn_depth >= max_depth {
        return Err(denied(format!(
            "you may not spawn here, as subagents.maxSpawnDepth is {max_depth}; do it yourself"
        )));
    }
    if cause.hops >= MAX_HOPS {
        return Err(denied(format!("this chain is {MAX_HOPS} turns long; tell the person what is done so far")));
    }
    let room = config.room_now(&parent.room_config_path, &parent.audience);
    let mut policy = ToolPolicy::new(config, agent).in_room_now(config, &room);
    if let Some(limit) = parent.tool_limit.as_ref().filter(|limit| limit.narrowed) {
        policy = policy.limited_to(&limit.allow);
    }
    if !hand_off.checks.is_empty() && !policy.allows("exec") {
        return Err(denied("checks run through exec, which you may not call here; leave out `checks`".into()));
    }
    Ok((hand_off, own.max_children_per_agent.or(shared.max_children_per_agent).unwrap_or(5)))
}

/// A task that has not begun. Its gate is the highest that the delegator or the config names.
pub fn new_task(config: &Config, id: &TaskId, parent: &Turn, mut hand_off: HandOff, now: Timestamp) -> Result<Task> {
    check(config, &hand_off)?;
    parent.audience()?;
    let for_doer = config.tasks.agents.get(&hand_off.agent_id).and_then(|rules| rules.gate);
    hand_off.set_gate(hand_off.gate().max(gate_class(config.tasks.gate.max(for_doer))));
    let longest = i64::from(config.tasks.timeout_minutes.unwrap_or(120)) * 60;
    let seconds = Some(i64::from(hand_off.timeout_seconds)).filter(|asked| (1..longest).contains(asked));
    let (text, attachments, room_history, api, command) = Default::default();
    let handed_paths = parent.paths_to_hand_on();
    Ok(Task {
        id: id.to_string(),
        hand_off: Some(hand_off),
        state: TaskState::Queued.into(),
        parent: Some(Turn { text, attachments, room_history, api, command, handed_paths, ..parent.clone() }),
        create_time: Some(stamp(now)),
        update_time: Some(stamp(now)),
        expire_time: Some(stamp(later(now, SignedDuration::from_secs(seconds.unwrap_or(longest))))),
        ..Task::default()
    })
}

pub fn gate_class(gate: Option<StopGate>) -> GateClass {
    match gate {
        None => GateClass::Unspecified,
        Some(StopGate::Simple) => GateClass::Simple,
        Some(StopGate::Standard) => GateClass::Standard,
        Some(StopGate::Major) => GateClass::Major,
    }
}

pub fn turn_gate_class(gate: Option<TurnGate>) -> GateClass {
    match gate {
        None => GateClass::Unspecified,
        Some(TurnGate::Simple) => GateClass::Simple,
        Some(TurnGate::Standard) => GateClass::Standard,
    }
}

fn check(config: &Config, hand_off: &HandOff) -> Result<()> {
    let HandOff { goal, context, agent_id, harness, must_change, must_not_touch, checks, cwd, label, .. } = hand_off;
    if config.agent(agent_id).is_none() {
        let near = nearest(agent_id, config.agents.list.iter().map(|agent| &agent.id));
        let hint = near.map(|id| format!("; did you mean {id:?}?")).unwrap_or_default();
        return Err(Error::invalid(format!("there is no agent {agent_id:?}{hint}")));
    }
    if goal.trim().is_empty() {
        return Err(Error::invalid("the task has no goal; say what is to be done"));
    }
    let texts = [goal, context, cwd, label].into_iter().chain(must_change).chain(must_not_touch).chain(checks);
    if texts.map(String::len).sum::<usize>() > MAX_TEXT_BYTES {
        return Err(Error::invalid(format!("a hand-off has at most {MAX_TEXT_BYTES} bytes; put the rest in a file")));
    }
    if must_change.len() + must_not_touch.len() > MAX_PATHS || checks.len() > MAX_CHECKS {
        return Err(Error::invalid(format!("a hand-off has at most {MAX_PATHS} paths and {MAX_CHECKS} checks")));
    }
    let is_outside = |path: &&String| {
        path.starts_with('/') || path.starts_with("~/") || *path == "~" || path.split('/').any(|name| name == "..")
    };
    if let Some(path) = must_change.iter().chain(must_not_touch).chain([cwd]).find(is_outside) {
        return Err(Error::invalid(format!("{path:?} must be relative to the doer's workspace, with no `..`")));
    }
    if !harness.is_empty() && !config.tasks.harnesses.get(harness).is_some_and(|it| it.agents.contains(agent_id)) {
        let refusal = format!("{agent_id} is not in tasks.harnesses.{harness}.agents");
        return Err(Status::permission_denied(refusal).into());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use guildhall_proto::common::Cause;

    use super::*;
    use crate::testing::config;

    const TEAM: &str =
        "{agents: {list: [{id: 'lead', subagents: {allowAgents: ['coder']}}, {id: 'coder'}, {id: 'qa'}]},
                         tasks: {agents: {coder: {gate: 'standard'}}}}";

    fn ask(doer: &str) -> HandOff {
        HandOff { goal: "mend it".into(), agent_id: doer.into(), ..HandOff::default() }
    }

    fn lead(spawn_depth: u32, hops: u32) -> Turn {
        Turn {
            agent_id: "lead".into(),
            audience: "owner".into(),
            cause: Some(Cause { spawn_depth, hops, ..Cause::default() }),
            ..Turn::default()
        }
    }

    #[test]
    fn a_refusal_names_the_limit() {
        let refusal = |parent, hand_off| admit(&config(TEAM), &parent, hand_off).unwrap_err().to_string();
        assert!(refusal(lead(0, 0), ask("qa")).contains("agents.list[0].subagents.allowAgents"));
        assert!(refusal(lead(1, 0), ask("coder")).contains("maxSpawnDepth"));
        assert!(refusal(lead(0, MAX_HOPS), ask("coder")).contains("turns long"));
        assert!(refusal(lead(0, 0), HandOff { checks: vec!["make".into()], ..ask("coder") }).contains("exec"));
    }

    #[test]
    fn a_task_needs_an_audience() {
        let parent = Turn { audience: String::new(), ..lead(0, 0) };
        let refusal = new_task(&config(TEAM), &"1".into(), &parent, ask("coder"), Timestamp::UNIX_EPOCH).unwrap_err();
        assert!(refusal.to_string().contains("is not an audience"));
    }

    #[test]
    fn a_delegator_can_raise_the_configs_gate_but_not_lower_it() {
        let gate = |asked: GateClass| {
            let hand_off = HandOff { gate: asked.into(), ..ask("coder") };
            let task = new_task(&config(TEAM), &"1".into(), &lead(0, 0), hand_off, Timestamp::UNIX_EPOCH).unwrap();
            task.hand_off.unwrap().gate()
        };
        assert_eq!([gate(GateClass::Simple), gate(GateClass::Major)], [GateClass::Standard, GateClass::Major]);
    }
}
