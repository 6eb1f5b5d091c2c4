//! Why a call has its tier. Owners read this in their language, and the model and the stored record in English.

use guildhall_config::Tier;
use guildhall_text::{Language, say};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TierReason {
    /// No key of the config gives the tool a tier.
    Default {
        tool: String,
        tier: Tier,
    },
    /// The key at this config path gives the tool its tier.
    Configured {
        path: String,
        tool: String,
        tier: Tier,
    },
    /// The rule at this config path picks the call.
    Rule {
        path: String,
        tier: Tier,
    },
    UnlistedRecipient(String),
    /// A command is to reach a host that nobody has listed.
    NewHost(String),
    Registries,
    /// A command installs packages for this skill, whose scripts hold a secret.
    SkillsHome(String),
    /// The element that a browser would use, and what was typed on its page, both as Markdown.
    Submits {
        element: String,
        typed: String,
    },
    /// A workflow's file asks for it.
    ApprovalStep,
    /// What an article scores, and the least that its target takes.
    Scored {
        total: i32,
        least: u8,
    },
    ConfigChange,
    PersonaChange,
    /// What the router says that a config change would break.
    ConfigConcern(String),
    GroupNote,
    Guarded {
        file: String,
        breach: Breach,
    },
    /// How many further breaches are not listed.
    MoreBreaches(usize),
    ComposedAddress,
    ComposedLink,
    UnnamedDestination(String),
    /// Names the outside text that was in view.
    OutsideText(String),
    NoOwnerInChat,
    NoticeUndelivered,
    OwnerWrote,
}

/// A change to a guarded file that needs an owner's approval. Numbers are kept as they are shown.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Breach {
    Removed { name: String },
    Added { name: String, value: String },
    Moved { name: String, value: String, percent: String, approved: String },
    Words,
    Unreadable { why: String },
}

/// The reasons on one line.
pub fn explain(language: Language, reasons: &[TierReason]) -> String {
    reasons.iter().map(|reason| reason.say(language)).collect::<Vec<_>>().join("; ")
}

impl TierReason {
    fn say(&self, language: Language) -> String {
        match self {
            Self::Default { tool, tier } => say!(language, "reason-default", tool = tool, tier = name(*tier)),
            Self::Configured { path, tool, tier } => {
                say!(language, "reason-configured", path = path, tool = tool, tier = name(*tier))
            }
            Self::Rule { path, tier } => say!(language, "reason-rule", path = path, tier = name(*tier)),
            Self::UnlistedRecipient(recipient) => say!(language, "reason-unlisted-recipient", recipient = recipient),
            Self::NewHost(host) => say!(language, "reason-new-host", host = format!("`{host}`")),
            Self::Registries => say!(language, "reason-registries"),
            Self::Submits { element, typed } if typed.is_empty() => say!(language, "reason-submits", element = element),
            Self::Submits { element, typed } => {
                say!(language, "reason-submits-typed", element = element, typed = typed)
            }
            Self::SkillsHome(skill) => say!(language, "reason-skills-home", skill = format!("`{skill}`")),
            Self::ApprovalStep => say!(language, "reason-approval-step"),
            Self::Scored { total, least } => say!(language, "reason-scored", total = total, least = least),
            Self::ConfigChange => say!(language, "reason-config-change"),
            Self::ConfigConcern(concern) => concern.clone(),
            Self::PersonaChange => say!(language, "reason-persona-change"),
            Self::GroupNote => say!(language, "reason-group-note"),
            Self::Guarded { file, breach } => breach.say(language, file),
            Self::MoreBreaches(count) => say!(language, "reason-more-breaches", count = count),
            Self::ComposedAddress => say!(language, "reason-composed-address"),
            Self::ComposedLink => say!(language, "reason-composed-link"),
            Self::UnnamedDestination(to) => {
                say!(language, "reason-unnamed-destination", destination = format!("{to:?}"))
            }
            Self::OutsideText(source) => say!(language, "reason-outside-text", source = source),
            Self::NoOwnerInChat => say!(language, "reason-no-owner-in-chat"),
            Self::NoticeUndelivered => say!(language, "reason-notice-undelivered"),
            Self::OwnerWrote => say!(language, "reason-owner-wrote"),
        }
    }
}

impl Breach {
    fn say(&self, language: Language, file: &str) -> String {
        match self {
            Self::Removed { name } => say!(language, "breach-removed", file = file, name = name),
            Self::Added { name, value } => say!(language, "breach-added", file = file, name = name, value = value),
            Self::Moved { name, value, percent, approved } => say!(
                language,
                "breach-moved",
                file = file,
                name = name,
                value = value,
                percent = percent,
                approved = approved
            ),
            Self::Words => say!(language, "breach-words", file = file),
            Self::Unreadable { why } => say!(language, "breach-unreadable", file = file, why = why),
        }
    }
}

fn name(tier: Tier) -> &'static str {
    match tier {
        Tier::Green => "green",
        Tier::Yellow => "yellow",
        Tier::Red => "red",
    }
}
