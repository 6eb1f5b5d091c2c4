//! Limits on a message that would otherwise be acted on.

use guildhall_config::{BotAccount, Config, RateLimit};
use guildhall_domain::Reason;
use guildhall_proto::common::Event;

use super::Facts;
use super::steps::{Refused, Steps};

const BOT_RATE: RateLimit = RateLimit { messages: 20, window_seconds: 60 };

/// Gives the length of the window that the message counts in, if the sender has a limit.
pub(super) fn check_rate(
    bot: &BotAccount,
    event: &Event,
    facts: &Facts,
    steps: &mut Steps,
) -> Result<Option<u32>, Refused> {
    let limit = bot.common.rate_limit.clone().or(event.is_from_bot().then_some(BOT_RATE));
    let Some(RateLimit { messages, window_seconds }) = limit else { return Ok(None) };
    let path = bot.path_of("rateLimit");
    let limit = format!("the limit of {messages} messages in {window_seconds} s");
    if facts.recent_messages >= messages {
        let fix = format!("wait, or raise {path}.messages");
        return Err(
            steps.refuse("rate-limit", Reason::RateLimit, || (path, format!("the sender has reached {limit}"), fix))
        );
    }
    steps.pass("rate-limit", || (path, format!("the sender is within {limit}")));
    Ok(Some(window_seconds))
}

/// A slow exchange with an outside bot stays under any rate, so it is counted until a person speaks.
pub(super) fn check_bot_loop(config: &Config, event: &Event, facts: &Facts, steps: &mut Steps) -> Result<(), Refused> {
    let most = config.session.agent_to_agent.max_hops;
    if !event.is_from_bot() || facts.bot_streak < most {
        return Ok(());
    }
    Err(steps.refuse("hops", Reason::BotLoop, || {
        let path = "session.agentToAgent.maxHops";
        let detail = format!("{most} messages from bots were answered here with no person in between");
        (path.to_owned(), detail, format!("let a person speak, wait five minutes, or raise {path}"))
    }))
}

pub(super) fn check_inbox(config: &Config, facts: &Facts, steps: &mut Steps) -> Result<(), Refused> {
    if !facts.inbox_full {
        return Ok(());
    }
    Err(steps.refuse("inbox", Reason::InboxFull, || {
        let detail = format!("{} messages already wait in this session", config.inbox_cap());
        let fix = "send it again when some are answered, or raise messages.queue.cap";
        ("messages.queue.cap".to_owned(), detail, fix.to_owned())
    }))
}
