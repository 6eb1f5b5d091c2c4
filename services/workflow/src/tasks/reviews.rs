//! Stop gates: the plan before the work, and the reports after it.

use guildhall_config::{ConfigError, Tasks};
use guildhall_domain::AgentId;
use guildhall_proto::scorer::Difference;
use guildhall_proto::workflow::{GateClass, TaskReview, TaskState};
use guildhall_text::{Language, say};

use super::admission::{gate_class, turn_gate_class};
use super::step::{Next, Step};
use super::verification::{self, state_digest};
use super::{attempts, briefing, ending, turns};
use crate::destination::notify_owners;
use crate::engine::Result;

/// How often a planner or a reviewer is asked for the same report. If none comes, the task ends.
const MAX_REQUESTS: usize = 2;
/// The most reviews of one try. It ends a task whose files never stop changing.
const MAX_REVIEWS: usize = 8;

#[derive(Debug, PartialEq, Eq)]
struct Reviewer<'a> {
    role: &'static str,
    agent_id: &'a str,
    model: &'a str,
}

/// An agent that a gate needs, and that the config does not name.
#[derive(Debug, PartialEq, Eq)]
enum Missing {
    Planner,
    Verifier,
    CrossChecker { verifier: AgentId },
}

impl Missing {
    fn describe(&self, doer: &str, language: Language) -> String {
        match self {
            Self::Planner => say!(language, "task-needs-planner", doer = doer),
            Self::Verifier => say!(language, "task-needs-verifier", doer = doer),
            Self::CrossChecker { verifier } => {
                say!(language, "task-needs-cross-checker", doer = doer, verifier = verifier.as_str())
            }
        }
    }
}

/// Who must pass the work.
fn reviewers<'a>(tasks: &'a Tasks, gate: GateClass, doer: &str) -> Result<Vec<Reviewer<'a>>, Missing> {
    let other_than_doer = |id: Option<&'a String>| id.map(String::as_str).filter(|id| *id != doer);
    let verifier = other_than_doer(tasks.verifier.as_ref()).ok_or(Missing::Verifier)?;
    let mut reviewers = vec![Reviewer { role: "verifier", agent_id: verifier, model: "" }];
    if gate >= GateClass::Standard {
        let model = tasks.cross_check_model.as_deref().unwrap_or_default();
        let agent_id = other_than_doer(tasks.cross_checker.as_ref()).unwrap_or(verifier);
        if agent_id == verifier && model.is_empty() {
            return Err(Missing::CrossChecker { verifier: verifier.into() });
        }
        reviewers.push(Reviewer { role: "cross-check", agent_id, model });
    }
    Ok(reviewers)
}

/// The gates in the config that no task could pass.
pub fn unmeetable_gates(tasks: &Tasks) -> Vec<ConfigError> {
    let mut gates = vec![("tasks.gate".to_owned(), gate_class(tasks.gate), "the doer")];
    for (id, rules) in &tasks.agents {
        gates.push((format!("tasks.agents.{id}.gate"), gate_class(rules.gate), id));
        gates.push((format!("tasks.agents.{id}.turnGate"), turn_gate_class(rules.turn_gate), id));
    }
    let unmeetable = |(path, gate, doer): (String, _, _)| {
        let missing = reviewers(tasks, gate, doer).err().filter(|_| gate != GateClass::Unspecified)?;
        let message = format!("{path} blocks all work that it applies to");
        Some(ConfigError::new("unmeetable-gate", message, missing.describe(doer, Language::En)).at(path))
    };
    gates.into_iter().filter_map(unmeetable).collect()
}

/// Waits for the owners to change the config, and tells them once.
fn block(step: &mut Step, missing: &Missing) -> Next {
    let id = format!("{}:blocked:{}", step.job(), step.task.state().as_str_name());
    if !step.activity().told_of.contains(&id) {
        let language = step.engine.team_language();
        let text = say!(language, "task-blocked", task = step.task.id, reason = missing.describe(&step.doer, language));
        notify_owners(&mut step.commit, &id, &text);
        step.activity().told_of.push(id);
    }
    step.task.missing = missing.describe(&step.doer, Language::En);
    Next::Poll
}

pub fn plan(step: &mut Step) -> Next {
    if step.is_waiting() {
        return Next::AfterTurn;
    }
    if !step.task.plan.is_empty() {
        return attempts::start(step);
    }
    let snapshot = step.snapshot.clone();
    let tasks = &snapshot.config().tasks;
    let Some(planner) = tasks.planner.iter().chain(&tasks.verifier).map(AgentId::from).find(|id| *id != step.doer)
    else {
        return block(step, &Missing::Planner);
    };
    if step.activity().turns as usize >= MAX_REQUESTS {
        return ending::give_up(step, "no-plan", format!("{planner} was asked twice, and wrote no plan"));
    }
    turns::queue_read_only(step, &planner, "", briefing::FOR_PLANNER, briefing::hand_off(&step.task));
    Next::AfterTurn
}

pub async fn review(step: &mut Step) -> Result<Next> {
    if step.is_waiting() {
        return Ok(Next::AfterTurn);
    }
    let snapshot = step.snapshot.clone();
    let needed = match reviewers(&snapshot.config().tasks, step.hand_off.gate(), &step.doer) {
        Ok(needed) => needed,
        Err(missing) => return Ok(block(step, &missing)),
    };
    let attempt = step.attempt().clone();
    let is_current = |review: &&TaskReview| review.state_digest == attempt.state_digest;
    let mut has_asked = false;
    for Reviewer { role, agent_id, model } in needed {
        let asked: Vec<_> = attempt.reviews.iter().filter(is_current).filter(|it| it.role == role).collect();
        if asked.iter().any(|review| review.passed.is_some()) {
            continue;
        }
        if asked.len() >= MAX_REQUESTS {
            return Ok(ending::give_up(
                step,
                "no-review",
                format!("the {role} report is missing: {agent_id} was asked twice"),
            ));
        }
        let turn_id = turns::queue_read_only(
            step,
            &agent_id.into(),
            model,
            briefing::FOR_REVIEWER,
            briefing::review(&step.task, &attempt),
        );
        let (role, agent_id, model, state_digest) =
            (role.into(), agent_id.into(), model.into(), attempt.state_digest.clone());
        step.attempt().reviews.push(TaskReview {
            role,
            agent_id,
            model,
            turn_id,
            state_digest,
            ..TaskReview::default()
        });
        has_asked = true;
    }
    if has_asked {
        return Ok(Next::AfterTurn);
    }

    let mut now: Vec<_> = verification::changed_files(step).await?.into_iter().filter_map(|file| file.change).collect();
    now.retain(|change| attempt.changes.iter().any(|judged| judged.path == change.path));
    if state_digest(&now) != attempt.state_digest {
        if attempt.reviews.len() >= MAX_REVIEWS {
            return Ok(ending::give_up(
                step,
                "unsettled",
                "its files kept changing while they were reviewed".to_owned(),
            ));
        }
        step.attempt().state_digest.clear();
        step.enter(TaskState::Checking);
        return Ok(Next::Now);
    }
    let objections = attempt.reviews.iter().filter(is_current).filter(|review| review.passed == Some(false));
    step.attempt().differences.extend(objections.map(|review| Difference {
        code: "review-failed".to_owned(),
        subject: review.agent_id.clone(),
        message: format!("the {} ({}) did not pass it: {}", review.role, review.agent_id, review.summary),
    }));
    Ok(if step.attempt().differences.is_empty() {
        ending::end(step, TaskState::Verified)
    } else {
        attempts::send_back(step)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tasks(verifier: &str, cross_checker: &str, model: &str) -> Tasks {
        let named = |name: &str| (!name.is_empty()).then(|| name.to_owned());
        Tasks {
            verifier: named(verifier),
            cross_checker: named(cross_checker),
            cross_check_model: named(model),
            ..Tasks::default()
        }
    }

    #[test]
    fn the_doer_never_reviews_its_own_work() {
        assert!(
            reviewers(&tasks("coder", "", ""), GateClass::Simple, "coder")
                .unwrap_err()
                .describe("coder", Language::En)
                .contains("tasks.verifier")
        );
        let by_doer = tasks("qa", "coder", "");
        assert!(
            reviewers(&by_doer, GateClass::Standard, "coder")
                .unwrap_err()
                .describe("coder", Language::En)
                .contains("tasks.crossChecker")
        );
    }

    #[test]
    fn a_gate_that_nobody_could_pass_is_named_by_its_key() {
        let config = crate::testing::config(
            "{agents: {list: [{id: 'coder'}, {id: 'qa'}]},
              tasks: {gate: 'simple', verifier: 'qa', agents: {coder: {gate: 'standard'}, qa: {turnGate: 'simple'}}}}",
        );
        let keys: Vec<_> = unmeetable_gates(&config.tasks).into_iter().map(|error| error.config_path).collect();
        assert_eq!(keys, ["tasks.agents.coder.gate", "tasks.agents.qa.turnGate"]);
    }

    #[test]
    fn a_cross_check_is_by_a_second_agent_or_a_second_model() {
        assert!(reviewers(&tasks("qa", "qa", ""), GateClass::Standard, "coder").is_err());
        let by_model = tasks("qa", "", "lab/other");
        let second = Reviewer { role: "cross-check", agent_id: "qa", model: "lab/other" };
        assert_eq!(reviewers(&by_model, GateClass::Major, "coder").unwrap()[1], second);
    }
}
