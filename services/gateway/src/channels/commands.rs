//! The chat commands that a platform's menu offers. The router decides what each does, and who may use it.

use guildhall_proto::router::{Decision, Outcome};

#[derive(Debug, PartialEq, Eq)]
pub struct Command {
    pub name: &'static str,
    pub description: &'static str,
    /// What may follow it. Empty when nothing does.
    pub argument: &'static str,
    pub takes_file: bool,
}

const fn command(name: &'static str, description: &'static str, argument: &'static str) -> Command {
    Command { name, description, argument, takes_file: false }
}

const CHAT: &[Command] = &[
    command("new", "Start a new conversation", "Its first message"),
    command("stop", "Stop the reply, and all the work that follows from this conversation", ""),
    command("status", "Show how things stand", "A submission's id, in a guild"),
    command("compact", "Summarise the conversation so far", "What the summary must keep"),
    command("continue", "Go on with a turn that stopped at a limit", "How many more dollars it may spend"),
    command("whoami", "Show your id and this room's", ""),
    command("why", "Explain what became of a message", "The message's link or id"),
    command("approve", "Approve a waiting request", "The request's code"),
    command("deny", "Deny a waiting request", "The request's code"),
];

const GUILD: &[Command] = &[
    Command { takes_file: true, ..command("submit", "Submit an article", "The article, or a link to it") },
    command("review", "List your reviews, or give a verdict", "The submission's id, the verdict and your reasons"),
    command("withdraw", "Withdraw a submission", "The submission's id"),
    command("points", "Show your points", "What to show"),
    command("redeem", "Spend points on a reward", "The reward"),
    command("leaderboard", "Show who has the most points", "The period"),
    command("persona", "Register or list personas", "What to do"),
    command("bot", "Register your writer bot", "What to do"),
    command("admin", "Run an admin's command", "The command"),
];

pub fn menu(serves_guild: bool) -> Vec<&'static Command> {
    CHAT.iter().chain(GUILD.iter().filter(|_| serves_guild)).collect()
}

/// The command that a text holds once the mentions in front of it are gone, as in `@herald /new`.
pub fn after_mentions<'a>(text: &'a str, mentions: &[String]) -> Option<&'a str> {
    let mut rest = text.trim_start();
    while let Some(after) = mentions.iter().filter_map(|mention| rest.strip_prefix(mention)).min_by_key(|it| it.len()) {
        rest = after.trim_start();
    }
    rest.starts_with('/').then_some(rest)
}

/// What to tell someone whose button or slash command led to nothing: it left no message for them to ask about.
pub fn refusal(message_id: &str, decision: Option<&Decision>) -> Option<String> {
    let reason = match decision {
        Some(decision) if matches!(decision.outcome(), Outcome::Answer | Outcome::Workflow) => return None,
        Some(decision) => &decision.reason,
        None => return Some("That could not be stored. Try again.".to_owned()),
    };
    Some(format!("That was not taken up ({reason}). The operator can see why with: guildhall explain {message_id}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mentions_in_front_of_a_command_are_removed() {
        let mentions = ["@ada".to_owned(), "@ada_bot".to_owned()];
        assert_eq!(after_mentions(" @ada_bot @ada /new 안녕", &mentions), Some("/new 안녕"));
        assert_eq!(after_mentions("@ada what does /new do?", &mentions), None);
        assert_eq!(after_mentions("@bob /new", &mentions), None);
    }
}
