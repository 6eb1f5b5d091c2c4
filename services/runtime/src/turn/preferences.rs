//! `/model` and `/think`: what a conversation has chosen in place of its agent's own settings.

use guildhall_config::Effort;
use guildhall_config::catalogue::{PRESETS, today};
use guildhall_proto::runtime::Preferences;
use guildhall_store::Commit;
use guildhall_store::runtime::transcripts::Transcript;
use guildhall_text::{say, truncate};

use super::context::TurnContext;
use crate::models::{Chain, choices};

/// The words that take a choice back.
const UNDO: [&str; 2] = ["default", "reset"];

pub fn model(context: &TurnContext, transcript: &mut Transcript, commit: &mut Commit) -> String {
    let TurnContext { snapshot, agent, turn, language, .. } = *context;
    let (asked, offered) = (turn.text.trim().trim_matches('`'), offered(context));
    let menu = || {
        let lines: Vec<String> = offered.iter().zip(1..).map(|(name, number)| format!("{number}. `{name}`")).collect();
        let how =
            if turn.sender_is_owner { say!(language, "model-how-for-owners") } else { say!(language, "model-how") };
        format!("{}\n\n{how}", lines.join("\n"))
    };
    let model = match (asked, pick(asked, &offered)) {
        ("" | "list" | "status", _) => return format!("{}\n\n{}", in_use(context, &transcript.preferences), menu()),
        _ if UNDO.contains(&asked) => String::new(),
        (_, Some(name)) => name.clone(),
        _ if turn.sender_is_owner && asked.contains('/') => asked.to_owned(),
        _ => {
            return format!(
                "{}\n\n{}",
                say!(language, "model-not-offered", model = truncate(asked, 80).replace('`', "")),
                menu()
            );
        }
    };
    if let Some(problem) = Chain::new(snapshot, agent, &model).problems().first().filter(|_| !model.is_empty()) {
        return say!(language, "model-not-changed", cause = problem.get(language));
    }
    let preferences = Preferences { model, is_owners_choice: turn.sender_is_owner, ..transcript.preferences.clone() };
    transcript.set_preferences(commit, preferences, context.retention());
    format!("{}\n{}", in_use(context, &transcript.preferences), say!(language, "choice-holds", command = "model"))
}

pub fn effort(context: &TurnContext, transcript: &mut Transcript, commit: &mut Commit) -> String {
    let TurnContext { snapshot, agent, turn, language, .. } = *context;
    let asked = turn.text.trim().to_lowercase();
    let is_choice = UNDO.contains(&asked.as_str()) || serde_json::from_value::<Effort>(asked.as_str().into()).is_ok();
    if is_choice {
        let effort = if UNDO.contains(&asked.as_str()) { String::new() } else { asked };
        transcript.set_preferences(
            commit,
            Preferences { effort, ..transcript.preferences.clone() },
            context.retention(),
        );
    }
    // A model gets the nearest level that it has, so that one is shown.
    let now = match Chain::for_turn(snapshot, agent, turn, &transcript.preferences)
        .first()
        .and_then(|target| target.effort)
    {
        Some(effort) => say!(language, "effort-now", effort = format!("{effort:?}").to_lowercase()),
        None => say!(language, "effort-unset"),
    };
    format!(
        "{now}\n{}",
        if is_choice { say!(language, "choice-holds", command = "think") } else { say!(language, "effort-how") }
    )
}

fn in_use(context: &TurnContext, preferences: &Preferences) -> String {
    match Chain::for_turn(context.snapshot, context.agent, context.turn, preferences).first() {
        Some(target) => {
            say!(context.language, "status-model", model = target.name, tokens = target.model.context_window)
        }
        None => say!(context.language, "status-no-model"),
    }
}

/// An owner is also offered the declared models, and the first choice of each provider that has a key.
fn offered(context: &TurnContext) -> Vec<String> {
    let (config, mut names) = (context.config, choices(context.snapshot, context.agent));
    if context.turn.sender_is_owner {
        let providers = config.models.providers.iter();
        let declared = providers
            .flat_map(|(name, provider)| provider.models.iter().map(move |model| format!("{name}/{}", model.id)));
        let with_keys = PRESETS.iter().filter(|preset| config.has_key(preset, &context.snapshot.env));
        for name in declared.chain(with_keys.filter_map(|preset| config.default_model(preset, today()))) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
    }
    names
}

/// The model that is meant by its number, its name, or a part of its name that no other has.
fn pick<'a>(asked: &str, offered: &'a [String]) -> Option<&'a String> {
    if let Ok(number) = asked.parse::<usize>() {
        return offered.get(number.checked_sub(1)?);
    }
    let asked = asked.to_lowercase();
    let is_exact = |name: &&String| name.to_lowercase() == asked || name.to_lowercase().ends_with(&format!("/{asked}"));
    // A whole name may be the start of another, and then means itself.
    let mut partial = offered.iter().filter(|name| !asked.contains('/') && name.to_lowercase().contains(&asked));
    offered.iter().find(is_exact).or_else(|| partial.next().filter(|_| partial.next().is_none()))
}
