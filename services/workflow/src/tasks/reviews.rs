//! Stop gates: the plan before the work, and the reports after it.

use guildhall_config::{ConfigError, Tasks};
use guildhall_proto::scorer::Difference;
use guildhall_proto::workflow::{GateClass, TaskReview, TaskState};

use super::admission::{gate_class, turn_gate_class};
use super::briefing;
use super::facts::state_digest;
use super::machine::{Next, Step};
use crate::engine::Result;

/// How often a planner, or a reviewer of one state, is asked before its silence ends the task.
const MAX_ASKINGS: usize = 2;
/// Reviews of one try, which bounds a task whose files never stop changing.
const MAX_REVIEWS: usize = 8;

#[derive(Debug, PartialEq, Eq)]
struct Reviewer<'a> {
    role: &'static str,
    agent_id: &'a str,
    model: &'a str,
}

/// Who must pass the work, or what the config lacks for that.
fn reviewers<'a>(tasks: &'a Tasks, gate: GateClass, doer: &str) -> Result<Vec<Reviewer<'a>>, String> {
    let other_than_doer = |id: Option<&'a String>| id.map(String::as_str).filter(|id| *id != doer);
    let verifier = other_than_doer(tasks.verifier.as_ref())
        .ok_or_else(|| format!("it needs a verifier's report; set tasks.verifier to an agent other than {doer}"))?;
    let mut reviewers = vec![Reviewer { role: "verifier", agent_id: verifier, model: "" }];
    if gate >= GateClass::Standard {
        let model = tasks.cross_check_model.as_deref().unwrap_or_default();
        let agent_id = other_than_doer(tasks.cross_checker.as_ref()).unwrap_or(verifier);
        if agent_id == verifier && model.is_empty() {
            return Err(format!(
                "it needs a cross-check; set tasks.crossChecker to an agent other than {doer} and {verifier}, or tasks.crossCheckModel"
            ));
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
        Some(
            ConfigError::new("unmeetable-gate", format!("{path} blocks all work that it applies to"), missing).at(path),
        )
    };
    gates.into_iter().filter_map(unmeetable).collect()
}

impl Step {
    pub fn plan(&mut self) -> Next {
        if self.is_waiting() {
            return Next::OnNews;
        }
        if !self.task.plan.is_empty() {
            return self.start_attempt();
        }
        let snapshot = self.snapshot.clone();
        let (tasks, doer) = (&snapshot.config().tasks, self.hand_off.agent_id.clone());
        let Some(planner) = tasks.planner.iter().chain(&tasks.verifier).find(|id| **id != doer) else {
            return self.block(format!("it needs a plan; set tasks.planner to an agent other than {doer}"));
        };
        if self.activity().turns as usize >= MAX_ASKINGS {
            return self.give_up("no-plan", format!("{planner} was asked twice, and wrote no plan"));
        }
        self.queue_reader(planner, "", briefing::FOR_PLANNER, briefing::hand_off(&self.task));
        Next::OnNews
    }

    pub async fn review(&mut self) -> Result<Next> {
        if self.is_waiting() {
            return Ok(Next::OnNews);
        }
        let snapshot = self.snapshot.clone();
        let needed = match reviewers(&snapshot.config().tasks, self.hand_off.gate(), &self.hand_off.agent_id) {
            Ok(needed) => needed,
            Err(missing) => return Ok(self.block(missing)),
        };
        let attempt = self.attempt().clone();
        let is_current = |review: &&TaskReview| review.state_digest == attempt.state_digest;
        let mut has_asked = false;
        for Reviewer { role, agent_id, model } in needed {
            let asked: Vec<_> = attempt.reviews.iter().filter(is_current).filter(|it| it.role == role).collect();
            if asked.iter().any(|review| review.passed.is_some()) {
                continue;
            }
            if asked.len() >= MAX_ASKINGS {
                return Ok(
                    self.give_up("no-review", format!("the {role} report is missing: {agent_id} was asked twice"))
                );
            }
            let turn_id =
                self.queue_reader(agent_id, model, briefing::FOR_REVIEWER, briefing::review(&self.task, &attempt));
            let (role, agent_id, model, state_digest) =
                (role.into(), agent_id.into(), model.into(), attempt.state_digest.clone());
            self.attempt().reviews.push(TaskReview {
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
            return Ok(Next::OnNews);
        }

        let mut now: Vec<_> = self.changed_files().await?.into_iter().filter_map(|file| file.change).collect();
        now.retain(|change| attempt.changes.iter().any(|judged| judged.path == change.path));
        if state_digest(&now) != attempt.state_digest {
            if attempt.reviews.len() >= MAX_REVIEWS {
                return Ok(self.give_up("unsettled", "its files kept changing while they were reviewed".to_owned()));
            }
            self.attempt().state_digest.clear();
            self.enter(TaskState::Checking);
            return Ok(Next::Now);
        }
        let objections = attempt.reviews.iter().filter(is_current).filter(|review| review.passed == Some(false));
        self.attempt().differences.extend(objections.map(|review| Difference {
            code: "review-failed".to_owned(),
            subject: review.agent_id.clone(),
            message: format!("the {} ({}) did not pass it: {}", review.role, review.agent_id, review.summary),
        }));
        Ok(if self.attempt().differences.is_empty() { self.end(TaskState::Verified) } else { self.send_back() })
    }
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
        assert!(reviewers(&tasks("coder", "", ""), GateClass::Simple, "coder").unwrap_err().contains("tasks.verifier"));
        let by_doer = tasks("qa", "coder", "");
        assert!(reviewers(&by_doer, GateClass::Standard, "coder").unwrap_err().contains("tasks.crossChecker"));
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
