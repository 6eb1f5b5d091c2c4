//! The providers and models that need no declaring.

mod audio;
mod litellm;
mod presets;
mod resolve;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, OnceLock};

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

pub use self::presets::{Dialect, PRESETS, Preset, by_provider, key_variables, preset};
pub use self::resolve::{DEMO_MODEL, Ending, PriceSource, ResolvedModel, UnknownModel, gpt_version, is_loopback};
use crate::{Cost, Effort, Home};

/// A test reads this file, so it can't fail to parse here.
static BUILT_IN: LazyLock<Table> =
    LazyLock::new(|| serde_json::from_str(include_str!("models.json")).unwrap_or_default());

/// The date that a model's end is compared with. Providers announce their dates without a zone.
pub fn today() -> Date {
    jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::UTC).date()
}

/// Listed models, by `provider/model`.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Table {
    /// The day on which it was made.
    pub date: Date,
    pub models: BTreeMap<String, Listing>,
}

/// What the catalogue knows of one model.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Listing {
    pub context_window: u32,
    /// Zero for a model that makes embeddings.
    pub max_tokens: u32,
    pub cost: Cost,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tiers: Vec<PriceTier>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub vision: bool,
    /// The efforts that it takes, from the lowest. Empty when it does not reason.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub efforts: Vec<Effort>,
    /// Whether this Claude is given an effort. Older ones are given a budget of tokens.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub adaptive_thinking: bool,
    /// Whether this GPT takes cache breakpoints.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cache_breakpoints: bool,
    /// The day on which its provider stops serving it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ends: Option<Date>,
}

/// The prices of a whole request that sends more than so many tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct PriceTier {
    pub above: u64,
    pub cost: Cost,
}

impl Listing {
    pub fn has_ended(&self, today: Date) -> bool {
        self.ends.is_some_and(|end| end <= today)
    }
}

impl Table {
    /// One model to a line, so that an update is easy to review.
    pub fn to_json(&self) -> serde_json::Result<String> {
        let line =
            |(name, listing)| Ok(format!("{}: {}", serde_json::to_string(name)?, serde_json::to_string(listing)?));
        let lines = self.models.iter().map(line).collect::<serde_json::Result<Vec<_>>>()?.join(",\n");
        let (source, date) = (litellm::CREDIT, self.date);
        Ok(format!("{{\n\"source\": \"{source}\",\n\"date\": \"{date}\",\n\"models\": {{\n{lines}\n}}\n}}\n"))
    }

    /// The `provider/model` of a listed model that is named without its provider.
    pub fn whole_name(&self, id: &str) -> Option<String> {
        let mut names = PRESETS.iter().map(|preset| format!("{}/{id}", preset.name));
        names.find(|name| !id.contains('/') && self.models.contains_key(name))
    }

    /// The models of one provider, by the provider's own names for them.
    pub fn of_provider<'a>(&'a self, provider: &str) -> impl Iterator<Item = (&'a str, &'a Listing)> + use<'a> {
        let prefix = format!("{provider}/");
        let from_there = self.models.range(prefix.clone()..);
        from_there.map_while(move |(name, listing)| Some((name.strip_prefix(&prefix)?, listing)))
    }
}

/// The newer of the built-in table and the one that `models update` left in the home. It is read at first need.
#[derive(Clone, Default)]
pub struct Catalogue {
    file: Option<PathBuf>,
    updated: Arc<OnceLock<Result<Option<Table>, String>>>,
}

impl Catalogue {
    pub fn of(home: Option<&Home>) -> Self {
        Self { file: home.map(Home::catalogue_file), updated: Arc::default() }
    }

    pub fn table(&self) -> &Table {
        match self.updated() {
            Ok(Some(updated)) if updated.date >= BUILT_IN.date => updated,
            _ => &BUILT_IN,
        }
    }

    /// Why the home's table can't be used.
    pub fn problem(&self) -> Option<&str> {
        self.updated().as_ref().err().map(String::as_str)
    }

    fn updated(&self) -> &Result<Option<Table>, String> {
        self.updated.get_or_init(|| {
            let Some(file) = self.file.as_ref().filter(|file| file.exists()) else { return Ok(None) };
            let unreadable = |cause: &dyn std::fmt::Display| format!("{} can't be read: {cause}", file.display());
            let bytes = std::fs::read(file).map_err(|error| unreadable(&error))?;
            serde_json::from_slice(&bytes).map(Some).map_err(|error| unreadable(&error))
        })
    }
}

impl std::fmt::Debug for Catalogue {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Catalogue").finish_non_exhaustive()
    }
}
