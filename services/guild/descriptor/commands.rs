//! The guild's chat commands, and their menu.

use std::sync::LazyLock;

use guildhall_text::{Language, Phrases};

use crate::MenuCommand;

static MENU: LazyLock<Phrases> =
    LazyLock::new(|| Phrases::new(include_str!("locales/en.ftl"), include_str!("locales/ko.ftl")));

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GuildCommand {
    Submit,
    Status,
    Review,
    Withdraw,
    Points,
    Redeem,
    Leaderboard,
    Persona,
    Bot,
    Admin,
}

/// In the order of the menu.
const COMMANDS: [(&str, GuildCommand); 10] = [
    ("submit", GuildCommand::Submit),
    ("status", GuildCommand::Status),
    ("review", GuildCommand::Review),
    ("withdraw", GuildCommand::Withdraw),
    ("points", GuildCommand::Points),
    ("redeem", GuildCommand::Redeem),
    ("leaderboard", GuildCommand::Leaderboard),
    ("persona", GuildCommand::Persona),
    ("bot", GuildCommand::Bot),
    ("admin", GuildCommand::Admin),
];

impl GuildCommand {
    /// The command of this name, which is in lower case and has no slash.
    pub fn named(name: &str) -> Option<Self> {
        COMMANDS.into_iter().find(|(known, _)| *known == name).map(|(_, command)| command)
    }
}

/// `/status` is left out, because every bot's menu has it already.
pub fn menu(language: Language) -> Vec<MenuCommand> {
    let entry = |(name, command)| MenuCommand {
        name,
        description: MENU.say(language, &format!("menu-{name}"), &[]),
        argument: MENU.say(language, &format!("menu-{name}-argument"), &[]),
        takes_file: command == GuildCommand::Submit,
    };
    COMMANDS.into_iter().filter(|(_, command)| *command != GuildCommand::Status).map(entry).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_menu_is_worded_in_both_languages() {
        for entry in Language::ALL.into_iter().flat_map(menu) {
            for text in [entry.description, entry.argument] {
                assert!(!text.starts_with("menu-") && text.chars().count() <= 100, "{text}");
            }
        }
    }
}
