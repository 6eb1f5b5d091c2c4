//! Chat commands that concern the session. Code answers them.

use guildhall_proto::common::TurnStatus;
use guildhall_proto::runtime::UsageGroup;

use super::ending::Ending;
use super::{Run, Setback, compaction};
use crate::budget::{dollars, usage};
use crate::sessions;
use crate::text::{count, estimate_tokens};

const NOTHING_TO_CONTINUE: &str = "There is nothing to continue. For a day after a turn has stopped at a limit, \
    /continue lets it go on, and /continue 5 gives it $5.";

impl Run<'_> {
    pub(super) async fn obey(&mut self) -> Result<Ending, Setback> {
        let text = match self.turn.command.as_str() {
            "new" => {
                self.transcript.reset(&mut self.commit, sessions::retention(self.snapshot.config()));
                if !self.turn.text.trim().is_empty() {
                    return self.answer().await;
                }
                "Started a new conversation.".to_owned()
            }
            // The router has found no pause to lift.
            "continue" => NOTHING_TO_CONTINUE.to_owned(),
            "status" => self.status().await?,
            compaction::COMMAND => return self.compact().await,
            other => return Ok(Ending::by_code(TurnStatus::Refused, format!("/{other} is not a command."))),
        };
        Ok(Ending::by_code(TurnStatus::Answered, text))
    }

    async fn status(&self) -> Result<String, Setback> {
        let config = self.snapshot.config();
        let model = match self.chain.first() {
            Some(target) => format!("`{}`, with a window of {} tokens", target.name, target.model.context_window),
            None => "none can be used".to_owned(),
        };
        let turns = count(self.transcript.exchanges.len(), "turn");
        let summary = if self.transcript.summary.is_empty() { "" } else { " and a summary" };
        let spent = self.transcript.info.as_ref().and_then(|info| info.usage).unwrap_or_default();
        let mut lines = vec![
            format!("**{}**", self.agent.display_name()),
            format!("Model: {model}"),
            format!("Session: `{}`", self.turn.session_key),
            format!("Conversation: {turns}{summary}, about {} tokens", estimate_tokens(self.transcript.bytes())),
            format!("Spent in this session: {}", dollars(spent.micro_usd)),
            format!("Queue mode: {}", format!("{:?}", config.messages.queue.mode).to_lowercase()),
        ];
        // What the agent spends on others is the owners' business.
        if config.names_an_owner(&self.turn.audience) {
            let (_, today) =
                usage::report(&self.runtime.store, &[self.now.date()], UsageGroup::Agent, &self.agent.id).await?;
            let budget = (config.budget(self.agent).usd_per_day * 1e6) as u64;
            lines.push(format!(
                "Spent today: {} of {}",
                dollars(today.usage.unwrap_or_default().micro_usd),
                dollars(budget)
            ));
        }
        Ok(lines.join("\n"))
    }
}
