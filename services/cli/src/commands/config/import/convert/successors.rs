//! Puts a model that can serve in the place of one that is retired, or that came with a subscription's sign-in.

use std::collections::HashSet;

use guildhall_config::catalogue::{self, Preset, preset};
use guildhall_config::{Config, Document};
use jiff::civil::Date;
use serde_json::Value;

use super::section::Notes;

/// OpenClaw's providers that take a sign-in and no key, each with the provider of its models that name no maker.
const SIGN_INS: [(&str, &str); 10] = [
    ("openai-codex", "openai"),
    ("codex", "openai"),
    ("codex-cli", "openai"),
    ("github-copilot", "openai"),
    ("claude-cli", "anthropic"),
    ("google-gemini-cli", "google"),
    ("google-antigravity", "google"),
    ("google-vertex", "google"),
    ("qwen-portal", "qwen"),
    ("minimax-portal", "minimax"),
];
/// How each maker's names begin.
const MAKERS: [(&str, &str); 4] =
    [("claude-", "anthropic"), ("gpt-", "openai"), ("gemini-", "google"), ("grok-", "xai")];
/// The lines of models that go on from one version to the next.
const LINES: [&str; 7] = ["-opus", "-sonnet", "-haiku", "-flash-lite", "-flash", "-pro", "-mini"];
/// A subscription puts the effort in a model's name.
const EFFORTS: [&str; 4] = ["-thinking", "-high", "-medium", "-low"];

/// The provider whose key takes the place of this one's sign-in.
pub(super) fn in_place_of_sign_in(provider: &str) -> Option<&'static Preset> {
    SIGN_INS.iter().find(|(name, _)| *name == provider).and_then(|(_, maker)| preset(maker))
}

/// Goes through every model that the config names.
pub(super) fn replace_unusable(written: &mut Value, draft: &Document, notes: &Notes) {
    let (mut told, mut places) = (HashSet::new(), vec![(written, false)]);
    while let Some((value, is_model)) = places.pop() {
        match value {
            Value::Array(items) => places.extend(items.iter_mut().map(|item| (item, is_model))),
            Value::Object(members) => places.extend(
                members.iter_mut().map(|(key, member)| (member, is_model || key == "model" || key == "imageModel")),
            ),
            Value::String(written) if is_model => {
                let variable = written.strip_prefix("${").and_then(|rest| draft.env().get(rest.strip_suffix('}')?));
                let name = variable.unwrap_or_else(|| written.clone());
                let Some((successor, why)) = replacement(draft, &name, catalogue::today()) else { continue };
                if told.insert(name) {
                    notes.change(written.clone(), why);
                }
                *written = successor;
            }
            _ => {}
        }
    }
}

/// The model to use in this one's place, and a sentence on why.
fn replacement(draft: &Document, name: &str, today: Date) -> Option<(String, String)> {
    let (provider, id) = name.split_once('/')?;
    let Some(usual) = in_place_of_sign_in(provider).filter(|_| !draft.config.models.providers.contains_key(provider))
    else {
        let (successor, fact) = retired(draft, name, today)?;
        return Some((successor.clone(), format!("{fact}, so {successor} takes its place")));
    };
    let maker = maker_of(id).unwrap_or(usual);
    let id = EFFORTS.iter().fold(id, |id, effort| id.strip_suffix(effort).unwrap_or(id));
    let id = if id.starts_with("claude-") { id.replace('.', "-") } else { id.to_owned() };
    let same = format!("{}/{id}", maker.name);
    let is_listed = draft.config.model(&same, draft.env()).is_ok_and(|model| model.listing.is_some());
    let successor = match retired(draft, &same, today) {
        Some((successor, _)) => successor,
        None if is_listed => same,
        None => newest_of_line(&draft.config, maker, &id, today)?,
    };
    let key = maker.key_variable;
    let why = format!(
        "a subscription's sign-in can't be used here, so {successor} takes its place. It needs {key}, and is paid for by use"
    );
    Some((successor, why))
}

/// The successor of a model that its provider no longer serves, and how that is known.
fn retired(draft: &Document, name: &str, today: Date) -> Option<(String, String)> {
    let config = &draft.config;
    let model = config.model(name, draft.env()).ok()?;
    // A proxy may serve a retired name with another model.
    if config.models.providers.get(&model.provider).is_some_and(|it| it.base_url.is_some()) {
        return None;
    }
    if let Some(listing) = &model.listing {
        let end = listing.ends.filter(|&end| end <= today)?;
        return Some((config.successor(&model, today)?, format!("it ended on {end}")));
    }
    // The catalogue forgets a model some time after its end. One that is too new for it is left alone.
    let maker = maker_of(&model.id).filter(|maker| preset(&model.provider).is_some_and(|it| it.name == maker.name))?;
    let successor = newest_of_line(config, maker, &model.id, today)?;
    (version(&model.id) < version(&successor))
        .then(|| (successor, "the catalogue does not list this older model".to_owned()))
}

fn maker_of(id: &str) -> Option<&'static Preset> {
    MAKERS.iter().find(|(start, _)| id.starts_with(start)).and_then(|(_, maker)| preset(maker))
}

/// The newest model of the same line, such as Haiku, or else the provider's default.
fn newest_of_line(config: &Config, maker: &Preset, id: &str, today: Date) -> Option<String> {
    let line_of = |id: &str| LINES.into_iter().find(|line| id.contains(line));
    let listed = config.models.catalogue.table().of_provider(maker.name);
    let lasting = listed
        .filter(|(other, listing)| listing.ends.is_none() && line_of(id).is_some() && line_of(other) == line_of(id));
    let newest = lasting.map(|(id, _)| id).max_by_key(|id| (version(id), std::cmp::Reverse(id.len())));
    newest.map(|id| format!("{}/{id}", maker.name)).or_else(|| config.default_model(maker, today))
}

/// The first two numbers of a name, apart from a date: `[3, 5]` for `claude-3-5-sonnet-20241022`.
fn version(id: &str) -> Vec<u32> {
    let numbers = id.split(|letter: char| !letter.is_ascii_digit()).filter(|digits| !digits.is_empty());
    numbers.take_while(|digits| digits.len() <= 2).filter_map(|digits| digits.parse().ok()).take(2).collect()
}
