//! What the router decided for a message.

use guildhall_proto::router::{Assignment, Decision, Outcome};
use guildhall_text::{Language, say};

use crate::StepReport;

/// The last rule that every answered message passes. Passing it explains nothing.
const RATE_LIMIT_RULE: &str = "rate-limit";

/// A decision, in words.
#[derive(Debug, Clone, PartialEq)]
pub struct DecisionReport {
    pub outcome: Outcome,
    /// Such as "goes to ada". It is written to follow the name of a message; [`Self::title`] stands alone.
    pub headline: String,
    /// The stable word for the deciding cause.
    pub reason: String,
    pub steps: Vec<StepReport>,
    /// The edit that would get the message answered.
    pub fix: Option<String>,
    /// The agents that answer, each with its session.
    pub answering: Vec<Assignment>,
    /// What code answered, for a chat command.
    pub reply: Option<String>,
    language: Language,
}

impl DecisionReport {
    pub fn new(decision: &Decision, language: Language) -> Self {
        let outcome = decision.outcome();
        let answering = decision.answering().to_vec();
        let headline = match outcome {
            Outcome::Answer => {
                let agents = answering.iter().map(|assignment| assignment.agent_id.clone());
                let agents =
                    agents.reduce(|first, second| say!(language, "agents-and", first = first, second = second));
                say!(language, "outcome-answer", agents = agents.unwrap_or_default())
            }
            Outcome::Context => say!(language, "outcome-context"),
            Outcome::Workflow => say!(language, "outcome-workflow"),
            Outcome::Drop | Outcome::Unspecified => say!(language, "outcome-drop"),
        };
        Self {
            outcome,
            headline,
            reason: decision.reason.clone(),
            steps: decision.steps.iter().map(|step| StepReport::new(step, language)).collect(),
            fix: Some(decision.fix.clone()).filter(|fix| !fix.is_empty()),
            answering,
            reply: Some(decision.reply.clone()).filter(|reply| !reply.is_empty()),
            language,
        }
    }

    /// The headline with a capital letter.
    pub fn title(&self) -> String {
        let mut letters = self.headline.chars();
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
    }

    /// The step that settled the outcome.
    pub fn deciding_step(&self) -> Option<&StepReport> {
        self.steps.iter().rfind(|step| !step.passed || step.rule != RATE_LIMIT_RULE)
    }

    /// The headline and the reason, such as "dropped (no-binding)".
    pub fn plain_headline(&self) -> String {
        format!("{} ({})", self.headline, self.reason)
    }

    /// Every step, then the fix or the sessions.
    pub fn plain_body(&self) -> String {
        let mut lines: Vec<String> = self.steps.iter().map(StepReport::plain).collect();
        if let Some(fix) = &self.fix {
            lines.extend([String::new(), say!(self.language, "fix", fix = fix)]);
        }
        if self.outcome == Outcome::Answer {
            lines.push(String::new());
        }
        for Assignment { session_key, audience, .. } in &self.answering {
            lines.push(say!(self.language, "session", session = session_key, audience = audience));
        }
        lines.join("\n")
    }
}

#[cfg(test)]
mod tests {
    use guildhall_proto::router::Step;

    use super::*;

    fn step(rule: &str, config_path: &str, line: u32, is_default: bool) -> Step {
        let (rule, config_path, detail) = (rule.to_owned(), config_path.to_owned(), "found".to_owned());
        Step { rule, passed: true, config_path, line, detail, is_default }
    }

    #[test]
    fn an_answer_names_its_agents_keys_and_sessions() {
        let assignment = |agent: &str| Assignment {
            agent_id: agent.to_owned(),
            session_key: format!("agent:{agent}:main"),
            audience: "owner".to_owned(),
            ..Assignment::default()
        };
        let decision = Decision {
            outcome: Outcome::Answer.into(),
            reason: "mentioned".to_owned(),
            assignments: vec![assignment("ada"), assignment("bo")],
            steps: vec![step("binding", "bindings[0]", 9, false), step("rate-limit", "limits", 1, true)],
            ..Decision::default()
        };
        let report = DecisionReport::new(&decision, Language::En);
        assert_eq!([report.plain_headline(), report.title()], ["goes to ada and bo (mentioned)", "Goes to ada and bo"]);
        assert_eq!(report.deciding_step().map(|step| step.rule.as_str()), Some("binding"));
        let body = [
            "  ✓ binding       found",
            "                  bindings[0], line 9",
            "  ✓ rate-limit    found",
            "                  limits is not set, near line 1",
            "",
            "Session: agent:ada:main, seen by owner",
            "Session: agent:bo:main, seen by owner",
        ];
        assert_eq!(report.plain_body(), body.join("\n"));
        assert_eq!(DecisionReport::new(&decision, Language::Ko).title(), "에이전트(ada, bo)에게 전달되었습니다");
    }
}
