//! Judges a proposed config against the present one, before anything is written.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use guildhall_config::{ConfigErrors, Document, Env, Home, parse_json5};
use guildhall_proto::router::{ChangeOptions, ChangeOutcome, ConfigChange, ConfigDifference, ConfigFinding};
use serde_json::Value;
use similar::TextDiff;

use super::file::{ConfigFile, FileSnapshot};
use super::{VersionError, masks, patch};
use crate::lint::{self, Finding};

/// A removal is a mass removal from this many settings, or from a third of them if that is at least the lesser number.
const MASS_REMOVAL: usize = 20;
const LEAST_MASS_REMOVAL: usize = 4;
const DIFF_TIME: Duration = Duration::from_secs(2);

/// A judged change. It has a document exactly when that is to be written.
pub(super) struct Plan {
    pub change: ConfigChange,
    pub to_write: Option<Document>,
}

/// Patches the file of a home whose services are stopped. They take it in as a version when they start.
pub fn patch_file(home: &Home, env: &Env, patch: &str, options: &ChangeOptions) -> Result<ConfigChange, VersionError> {
    let file = ConfigFile::new(home);
    let _lock = file.lock()?;
    let saved = file.read();
    let present = saved.text.as_ref().ok().and_then(|text| Document::parse(text, env).ok());
    let Plan { change, to_write } =
        plan(present.as_ref(), patched(&saved, patch, env), env, &file.workflow_agents(), options);
    if let Some(document) = to_write {
        file.replace(&saved, document.text())?;
    }
    Ok(change)
}

pub(super) fn patched(saved: &FileSnapshot, patch: &str, env: &Env) -> Result<String, ConfigErrors> {
    Ok(patch::apply(&saved.text.clone()?, patch, env)?)
}

/// A whole new text, in which a mask stands for a secret of the file.
pub(super) fn replaced(saved: &FileSnapshot, text: String, env: &Env) -> Result<String, ConfigErrors> {
    Ok(masks::restore_in_place(text, &saved.text.clone().unwrap_or_default(), env)?)
}

/// `present` is `None` when no good config is known to compare with.
pub(super) fn plan(
    present: Option<&Document>,
    proposed: Result<String, ConfigErrors>,
    env: &Env,
    in_workflows: &[String],
    options: &ChangeOptions,
) -> Plan {
    let mut change = ConfigChange::default();
    let (document, warnings) = match proposed.and_then(|text| lint::vet(&text, env, in_workflows)) {
        Ok(vetted) => vetted,
        Err(errors) => {
            change.set_outcome(ChangeOutcome::Invalid);
            change.errors = findings_of(&errors);
            return Plan { change, to_write: None };
        }
    };
    let old_warnings = present.map(|present| lint::lint(present, in_workflows)).unwrap_or_default();
    let known: HashSet<_> = old_warnings.iter().map(Finding::identity).collect();
    let new_warnings = warnings.iter().filter(|warning| !known.contains(&warning.identity()));
    change.new_warnings = new_warnings.map(ConfigFinding::from).collect();
    change.difference = present.map(|present| difference(present, &document));
    change.concerns.extend(present.and_then(|present| mass_removal(present, &document)));
    change.concerns.extend(match change.new_warnings.len() {
        0 => None,
        1 => Some("it brings a new warning".to_owned()),
        count => Some(format!("it brings {count} new warnings")),
    });
    let is_same = present.is_some_and(|present| present.masked_text() == document.masked_text());
    let outcome = match (options.dry_run, options.confirmed || change.concerns.is_empty()) {
        _ if is_same => ChangeOutcome::Unchanged,
        (true, _) => ChangeOutcome::Previewed,
        (false, false) => ChangeOutcome::Unconfirmed,
        (false, true) => ChangeOutcome::Applied,
    };
    change.set_outcome(outcome);
    // A config that is the same as the serving one may still have to replace a refused edit.
    let writes = !options.dry_run && outcome != ChangeOutcome::Unconfirmed;
    Plan { change, to_write: writes.then_some(document) }
}

pub(super) fn findings_of(errors: &ConfigErrors) -> Vec<ConfigFinding> {
    errors.iter().map(|error| ConfigFinding::from(&Finding::from(error.clone()))).collect()
}

pub(super) fn difference(before: &Document, after: &Document) -> ConfigDifference {
    ConfigDifference { diff: text_diff(before.masked_text(), after.masked_text()), ..lint::effects(before, after) }
}

pub(super) fn text_diff(before: &str, after: &str) -> String {
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(before, after);
    diff.unified_diff().context_radius(2).missing_newline_hint(false).to_string()
}

fn mass_removal(before: &Document, after: &Document) -> Option<String> {
    let agents = &before.config.agents.list;
    let gone: Vec<_> =
        agents.iter().map(|agent| agent.id.as_str()).filter(|id| after.config.agent(id).is_none()).collect();
    if gone.len() > 1 || (gone.len() == 1 && agents.len() <= 2) {
        return Some(format!("it removes {} of the {} agents: {}", gone.len(), agents.len(), gone.join(", ")));
    }
    let (old, new) = (settings(before), settings(after));
    let total: usize = old.values().sum();
    let removed: usize = old.iter().map(|(key, count)| count.saturating_sub(*new.get(key).unwrap_or(&0))).sum();
    let is_mass = removed >= MASS_REMOVAL || (removed >= LEAST_MASS_REMOVAL && removed * 3 >= total);
    is_mass.then(|| format!("it removes {removed} of the {total} settings"))
}

/// How many values stand at each key, with the entries of a list counted together, so that reordering removes none.
fn settings(document: &Document) -> HashMap<String, usize> {
    fn count(value: &Value, key: &str, counts: &mut HashMap<String, usize>) {
        match value {
            Value::Array(entries) => entries.iter().for_each(|entry| count(entry, key, counts)),
            Value::Object(members) if !members.is_empty() => {
                members.iter().for_each(|(name, member)| count(member, &format!("{key}.{name}"), counts));
            }
            _ => *counts.entry(key.to_owned()).or_default() += 1,
        }
    }
    let mut counts = HashMap::new();
    count(&parse_json5(document.masked_text()).unwrap_or_default(), "", &mut counts);
    counts
}
