//! The chat commands that a platform's menu offers. The router decides what each does, and who may use it.

use guildhall_config::{BotAccount, Config, MenuCommand};
use guildhall_domain::MessageId;
use guildhall_proto::router::{Decision, Outcome};
use guildhall_text::{Language, say};

/// The built-in commands, and then those that the team's applications add to this bot.
pub fn menu(config: &Config, account: &BotAccount) -> Vec<MenuCommand> {
    let language = config.language_for(None);
    let added = config.applications().flat_map(|application| application.commands(account, language));
    built_in(language).into_iter().chain(added).collect()
}

fn built_in(language: Language) -> [MenuCommand; 17] {
    [
        ("new", say!(language, "menu-new"), say!(language, "menu-new-argument")),
        ("stop", say!(language, "menu-stop"), String::new()),
        ("status", say!(language, "menu-status"), say!(language, "menu-status-argument")),
        ("model", say!(language, "menu-model"), say!(language, "menu-model-argument")),
        ("think", say!(language, "menu-think"), say!(language, "menu-think-argument")),
        ("usage", say!(language, "menu-usage"), String::new()),
        ("help", say!(language, "menu-help"), String::new()),
        ("compact", say!(language, "menu-compact"), say!(language, "menu-compact-argument")),
        ("memory", say!(language, "menu-memory"), say!(language, "menu-memory-argument")),
        ("continue", say!(language, "menu-continue"), say!(language, "menu-continue-argument")),
        ("whoami", say!(language, "menu-whoami"), String::new()),
        ("why", say!(language, "menu-why"), say!(language, "menu-why-argument")),
        ("approve", say!(language, "menu-approve"), say!(language, "menu-code-argument")),
        ("deny", say!(language, "menu-deny"), say!(language, "menu-code-argument")),
        ("run", say!(language, "menu-run"), say!(language, "menu-run-argument")),
        ("correct", say!(language, "menu-correct"), say!(language, "menu-correct-argument")),
        ("reject", say!(language, "menu-reject"), say!(language, "menu-correct-argument")),
    ]
    .map(|(name, description, argument)| MenuCommand { name, description, argument, takes_file: false })
}

/// The command that a text holds once the mentions in front of it are gone, as in `@herald /new`.
pub fn after_mentions<'a>(text: &'a str, mentions: &[String]) -> Option<&'a str> {
    let mut rest = text.trim_start();
    while let Some(after) = mentions.iter().filter_map(|mention| rest.strip_prefix(mention)).min_by_key(|it| it.len()) {
        rest = after.trim_start();
    }
    rest.starts_with('/').then_some(rest)
}

/// What to tell someone whose button or slash command led to nothing. It left no message that they could ask about.
pub fn refusal(language: Language, message_id: &MessageId, decision: Option<&Decision>) -> Option<String> {
    match decision {
        Some(decision) if matches!(decision.outcome(), Outcome::Answer | Outcome::Workflow) => None,
        Some(decision) => Some(say!(language, "command-refused", reason = decision.reason, id = message_id.as_str())),
        None => Some(say!(language, "command-not-stored")),
    }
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
