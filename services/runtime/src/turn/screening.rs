//! Telling the owners of a suspicious message, and of a reply that would give a secret away.

use guildhall_config::SuspiciousInput;
use guildhall_proto::common::{Turn, TurnStatus};
use guildhall_store::StoreError;
use guildhall_text::say;

use super::context::TurnContext;
use super::conversation::Conversation;
use super::ending::Ending;
use crate::guard::suspicion::{self, Sign};
use crate::localized::Localized;
use crate::notices::OwnerNotice;

/// What is suspicious about a turn, and the settings that say so.
pub fn suspect<'a>(
    context: &TurnContext<'a>,
    conversation: &Conversation,
    turn: &Turn,
) -> Option<(Sign, &'a SuspiciousInput)> {
    if turn.continuation.is_some() {
        return None;
    }
    let watch = context.agent.suspicious_input.as_ref().or(context.config.agents.defaults.suspicious_input.as_ref())?;
    let now = conversation.now.timestamp().as_second();
    Some((suspicion::judge(watch, turn, &conversation.transcript.exchanges, now)?, watch))
}

/// Reports a suspicious message to the owners, without any of its words.
///
/// It returns the warning for the sender, which is empty for an ordinary message. The inner error refuses the message.
pub async fn screen(
    context: &TurnContext<'_>,
    conversation: &Conversation<'_>,
) -> Result<Result<String, Ending>, StoreError> {
    let Some((sign, watch)) = suspect(context, conversation, context.turn) else { return Ok(Ok(String::new())) };
    let (sign, limit) = sign.name_and_limit(watch);
    let (agent, message) = (context.agent_id.as_str(), &context.turn.message_id);
    let sender = context.turn.person().map(String::from).unwrap_or_default();
    let text = Localized::new(|language| {
        say!(
            language,
            "owners-suspicious",
            sender = sender,
            agent = agent,
            sign = sign,
            limit = limit,
            message = message
        )
    });
    let id = format!("suspicion:{}:{agent}:{sender}:{sign}:{limit}", conversation.now.date());
    context.tell_owners(OwnerNotice::new(id, text)).await?;
    let language = context.language;
    Ok(match watch.refuse {
        true => {
            Err(Ending::by_code(TurnStatus::Refused, say!(language, "suspicious-refused", sign = sign, limit = limit)))
        }
        false => Ok(say!(language, "suspicious", sign = sign, limit = limit)),
    })
}

/// Ends a turn whose reply holds a secret. `secret` names it, and is never its value.
pub async fn withhold(context: &TurnContext<'_>, secret: &str) -> Result<Ending, StoreError> {
    let (agent, turn) = (context.agent_id.as_str(), context.id.as_str());
    let text =
        Localized::new(|language| say!(language, "owners-withheld", agent = agent, secret = secret, turn = turn));
    context.tell_owners(OwnerNotice::new(format!("leak:{turn}"), text)).await?;
    Ok(Ending::by_code(TurnStatus::Refused, say!(context.language, "reply-withheld")).kept())
}
