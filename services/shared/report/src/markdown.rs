//! The answer to `/why`: only what decided a message's outcome, and what went wrong afterwards.

use guildhall_proto::common::{DeliveryStatus, TurnStatus};
use guildhall_proto::router::{ExplainResponse, TurnReport};
use guildhall_text::{Language, say};

use crate::step::code;
use crate::{DecisionReport, StepReport};

/// Explains a stored message in a few lines of Markdown.
pub fn explain_in_markdown(message_id: &str, explained: &ExplainResponse, language: Language) -> String {
    let decision = DecisionReport::new(&explained.decision.clone().unwrap_or_default(), language);
    let fix_line = |fix: &str| say!(language, "fix", fix = code(fix));
    let (message, reason) = (code(message_id), code(&decision.reason));
    let mut lines =
        vec![say!(language, "why-headline", message = message, headline = decision.headline, reason = reason)];
    lines.extend(decision.deciding_step().map(|step| say!(language, "why-rule", rule = step.markdown())));
    lines.extend(decision.fix.as_deref().map(fix_line));
    lines.extend(explained.turns.iter().filter_map(|turn| problem_of(turn, language)));
    for stopped in explained.hand_offs.iter().filter(|hand_off| hand_off.turn_id.is_empty()) {
        let rule = stopped.step.as_ref().map(|step| StepReport::new(step, language).markdown()).unwrap_or_default();
        let (from, to) = (&stopped.from_agent_id, &stopped.to_agent_id);
        lines.push(say!(language, "hand-off-stopped", from = from, to = to, rule = rule));
        if !stopped.fix.is_empty() {
            lines.push(fix_line(&stopped.fix));
        }
    }
    lines.join("\n")
}

/// Why nobody has seen a reply from this turn, if nobody has.
fn problem_of(turn: &TurnReport, language: Language) -> Option<String> {
    let is_undelivered = turn.delivery.as_ref().is_some_and(|delivery| delivery.status() == DeliveryStatus::Dead);
    let agent = &turn.agent_id;
    Some(match turn.result.as_ref().map(|result| result.status()) {
        None => say!(language, "turn-unfinished", agent = agent),
        Some(TurnStatus::Silent) => say!(language, "turn-silent", agent = agent),
        Some(TurnStatus::Failed) => say!(language, "turn-failed", agent = agent),
        Some(TurnStatus::Refused) => say!(language, "turn-refused", agent = agent),
        Some(_) if is_undelivered => say!(language, "turn-undelivered", agent = agent),
        Some(_) => return None,
    })
}

#[cfg(test)]
mod tests {
    use guildhall_proto::router::{Decision, Outcome, Step};

    use super::*;

    #[test]
    fn a_drop_gives_its_rule_and_fix_as_code_in_either_language() {
        let step = Step { config_path: "rooms.*".into(), line: 4, detail: "not listed".into(), ..Step::default() };
        let decision = Decision {
            outcome: Outcome::Drop.into(),
            reason: "room-not-listed".into(),
            steps: vec![step],
            fix: "add `*`".into(),
            ..Decision::default()
        };
        let explained = ExplainResponse { decision: Some(decision), ..ExplainResponse::default() };
        assert_eq!(
            Language::ALL.map(|language| explain_in_markdown("m1", &explained, language)),
            [
                "Message `m1`: dropped (`room-not-listed`).\nWhy: not listed (`rooms.*`, line 4).\nFix: `add '*'`",
                "메시지 `m1`: 무시되었습니다 (`room-not-listed`).\n이유: not listed (`rooms.*`, 4번째 줄).\n해결 방법: `add '*'`",
            ]
        );
    }
}
