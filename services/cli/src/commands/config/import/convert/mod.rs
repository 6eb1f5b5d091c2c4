//! From OpenClaw's config to ours. Where a restriction has no equivalent here, a stricter one takes its place.

mod agents;
mod bindings;
mod channels;
mod feishu;
mod invalid;
mod letter_case;
mod models;
mod permissions;
mod rooms;
mod schedules;
mod secrets;
mod section;
mod settings;
mod successors;
#[cfg(test)]
mod tests;
mod tools;
mod whatsapp;

use std::collections::BTreeMap;
use std::path::PathBuf;

use guildhall_config::{Config, Document, Env};
use serde_json::{Value, json};

pub use self::letter_case::in_own_case;
use self::models::Aliases;
pub use self::permissions::Lost;
pub use self::rooms::person_id;
use self::secrets::Secrets;
pub use self::section::{Note, as_text};
use self::section::{Notes, Section, put};
use super::json5;
use super::source::Source;
use crate::Failure;

const HEADER: &str =
    "// Imported from OpenClaw. Saving this file applies it; `guildhall doctor` says what it will do.\n";

/// All that the new home holds, and the report on it.
pub struct Team {
    pub config_text: String,
    /// For `.env`; `None` where the source has no value.
    pub variables: BTreeMap<String, Option<String>>,
    pub folders: Vec<Folder>,
    /// The values of the source's secrets, used or not.
    pub secrets: Vec<String>,
    /// What the agents had, and get back only through the patch.
    pub lost: Lost,
    pub edges: Vec<Value>,
    pub not_carried: Vec<Note>,
    pub changes: Vec<Note>,
}

/// A folder to copy.
pub struct Folder {
    pub from: PathBuf,
    /// Relative to the home.
    pub to: PathBuf,
}

/// What the parts of a conversion share.
struct Conversion<'a> {
    source: &'a Source,
    notes: &'a Notes,
    secrets: Secrets<'a>,
    aliases: Aliases,
    folders: Vec<Folder>,
    /// Whether it has the February shape, whose defaults differ from the latest.
    is_february: bool,
    /// Whether it was last saved by a release in which Discord's `channels: {}` shut every channel.
    empty_map_shuts: bool,
}

pub fn convert(source: &Source) -> Result<Team, Failure> {
    let notes = Notes::default();
    let mut root = Section::new(String::new(), source.config.clone().into(), &notes);
    root.take("$schema");
    let release = root.peek("meta")["lastTouchedVersion"].as_str().unwrap_or_default().split(['.', '-']);
    let release: Vec<u32> = release.map_while(|part| part.parse().ok()).collect();
    // A config with one agent may have no list of either shape.
    let is_latest = root.peek("agents")["list"].is_null() && release >= vec![2026, 9];
    let is_february = root.peek("agents")["entries"].is_null() && !is_latest;
    let empty_map_shuts = !release.is_empty() && release < vec![2026, 2, 14];
    let secrets = Secrets::new(source, &mut root);
    let (aliases, folders) = (Aliases::default(), Vec::new());
    let mut it = Conversion { source, notes: &notes, secrets, aliases, folders, is_february, empty_map_shuts };

    let mut config = json!({});
    put(&mut config, "owners", settings::owners(&mut root));
    put(&mut config, "models", models::providers(&mut it, &mut root));
    let (tools, mut limits) = tools::global(&mut it, &mut root);
    config["agents"] = agents::convert(&mut it, &mut root, &mut limits);
    it.secrets.add_shared_profiles(&notes);
    let platforms = channels::platforms(&mut it, &mut root, &mut limits);
    let bindings = bindings::convert(&mut root, &config["agents"], &platforms);
    put(&mut config, "bindings", (!bindings.is_empty()).then_some(bindings));
    put(&mut config, "channels", platforms.config);
    put(&mut config, "tools", tools);
    settings::carry(&mut it, &mut root, &mut config);
    schedules::jobs(&it, &mut root, &mut config);
    drop(root);
    it.secrets.give_profile_keys(&mut config);
    it.secrets.drop_sign_ins(&notes);

    let env = Env::from_pairs(it.secrets.known().clone());
    let draft = invalid::remove_all(&mut config, &env, &notes)?;
    successors::replace_unusable(&mut config, &draft, &notes);
    let lost = permissions::narrow(&mut config, &draft.config, &limits, &notes);
    let config_text = format!("{HEADER}{}\n", json5::write(&config));
    let document = Document::parse(&config_text, &env)?;
    note_defaults(&document.config, &notes);
    let edges = permissions::hand_offs(&document.config, &limits, &lost, &notes);
    Ok(Team {
        variables: it.secrets.needed_by(&config_text, &document),
        config_text,
        folders: it.folders,
        secrets: it.secrets.values(),
        lost,
        edges,
        not_carried: notes.not_carried.take(),
        changes: notes.changes.take(),
    })
}

/// The differences that no key of the source brings up.
fn note_defaults(config: &Config, notes: &Notes) {
    let channels = &config.channels;
    let with_rooms = channels::PLATFORMS.iter().filter(|platform| channels::has_rooms(platform));
    for platform in with_rooms.filter(|platform| channels.accounts_on(platform).count() > 1) {
        notes.change(
            format!("channels.{platform}.accounts"),
            "bots that hear the same message no longer all answer: those mentioned do, else the one replied to, else the first listener",
        );
    }
    let apart = config.owners.iter().filter(|owner| config.audience_of(owner) != guildhall_domain::Audience::Owner);
    let whose = match (config.owners.first(), apart.cloned().collect::<Vec<_>>().join(", ")) {
        (None, _) => String::new(),
        (Some(first), apart) if apart.is_empty() => format!(", {first}"),
        (Some(first), apart) => format!(
            ", {first}, and not by {apart}; put yourself first, and join your other ids in `session.identityLinks`"
        ),
    };
    notes.change(
        "owners",
        format!("MEMORY.md, USER.md, daily logs and other workspace files are seen only in private by the first owner{whose}"),
    );
    notes.change("agents.defaults.budget", "spending stops at $2 a turn and $20 an agent a day");
}

/// An id as OpenClaw reads it.
fn agent_id(written: &str) -> String {
    let safe = |letter: char| if letter.is_ascii_alphanumeric() || letter == '_' { letter } else { '-' };
    let id: String = written.trim().to_lowercase().chars().map(safe).collect();
    match id.trim_matches('-') {
        "" => "main".to_owned(),
        id => id.chars().take(64).collect(),
    }
}

fn members(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
